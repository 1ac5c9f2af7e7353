# Lower is better, except for f0corr.
# mcd, f0rmse, f0corr: mel-cepstral distortion (dB) and F0 agreement on voiced frames.
# mcd_no_c0: mcd without the level.
# f0rmse_voiced (Hz), f0rmse_cents: over the frames that are voiced in both signals.
# voicing_error: the share of frames that are voiced in only one.
inputs: {pred: ../sample/pred, gt: ../sample/gt}
metrics:
  - name: mcd_f0
    dtw: true  # Synthesised speech has its own timing. Use false for codecs and vocoders.
    f0min: 40
    f0max: 800
