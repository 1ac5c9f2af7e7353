# How much does a codec or vocoder lose? --pred is the decoded audio and --gt the original.
# docs/which-metric.md shows how well each of these agrees with listeners on neural codecs.
inputs: {pred: sample/coded, gt: sample/gt}
metrics:
  - name: delay  # Codecs shift their output. The other metrics remove the shift first.
  - name: pesq
  - name: visqol  # In its speech mode up to 16 kHz, and in its audio mode above.
  - name: zimtohrli  # Perceived distance, over the full band.
  - name: estoi  # Intelligibility.
  - name: signal_metric  # Meaningful only if the waveform is kept.
  - name: mr_stft
  - name: mcd_f0
  - name: distill_mos  # Quality, judged without the original.
  - name: bandwidth  # Shows high frequencies that were dropped.
