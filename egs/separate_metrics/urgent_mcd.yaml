# urgent_mcd: the URGENT challenge's mel-cepstral distortion in dB; lower is better.
# Needs audio at 8, 16, 22.05, 24, 32, 44.1 or 48 kHz.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: urgent_mcd
