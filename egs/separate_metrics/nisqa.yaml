# nisqa_mos_pred: predicted opinion of speech, about 1 to 5; higher is better. It needs no reference.
# nisqa_noi_pred, nisqa_dis_pred, nisqa_col_pred, nisqa_loud_pred: noisiness, discontinuity,
# colouration and loudness, on the same scale, so a higher nisqa_noi_pred means less noise.
# The weights are for non-commercial use. Clips may last up to 52 s.
inputs: {pred: ../sample/pred}
metrics:
  - name: nisqa
    # Each clip is scored at its own rate, which moves the score. For the public toolkit's values,
    # or to compare systems that write different rates:
    # rate: 48000
