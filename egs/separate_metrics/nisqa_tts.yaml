# nisqa_tts_mos_pred: predicted naturalness of synthetic speech, about 1 to 5; higher is better.
# The weights are for non-commercial use. Clips may last up to 60 s.
inputs: {pred: ../sample/pred}
metrics:
  - name: nisqa_tts
    # Each clip is scored at its own rate, which moves the score. For the public toolkit's values,
    # or to compare systems that write different rates:
    # rate: 48000
