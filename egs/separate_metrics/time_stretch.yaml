# time_stretch: the prediction's pace against the reference's; under 1 is faster.
inputs: {pred: ../sample/pred, gt: ../sample/gt}
metrics:
  - name: time_stretch
