# delay_ms: how late the prediction is; negative if it is early.
# stoi, signal_metric and the like remove this delay themselves.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: delay
