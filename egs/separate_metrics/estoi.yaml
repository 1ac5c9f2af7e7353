# estoi: as stoi, but better at noise that fluctuates, such as another speaker.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: estoi
