# mr_stft: spectral convergence plus log-magnitude error, at three resolutions; lower is better.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: mr_stft
