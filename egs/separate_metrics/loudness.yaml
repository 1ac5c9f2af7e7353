# loudness_lufs: integrated loudness (ITU-R BS.1770); broadcasts aim at -23.
# Channels are weighted as on a meter, so two equal channels read 3 LU more than one.
inputs: {pred: ../sample/pred}
metrics:
  - name: loudness
