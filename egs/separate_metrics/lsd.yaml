# lsd: log-spectral distance in dB; lower is better. It shows lost bandwidth.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: lsd
