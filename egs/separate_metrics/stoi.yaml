# stoi: predicted intelligibility, up to 1; higher is better.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: stoi
