# visqol: predicted opinion, 1 to 5, from the likeness to the reference; higher is better.
# Needs the extra `visqol`, and clips of 1 to 120 s. Compare only values from the same model.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: visqol
    # auto: speech up to 16 kHz, and above that the audio mode, which is named default.
    # speech_lattice: the speech mode of Google's command.
    model: auto
