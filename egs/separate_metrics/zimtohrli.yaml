# zimtohrli_distance: psychoacoustic distance from the reference, 0 for equal clips; lower is better.
# zimtohrli_mos: that distance as an opinion score, 1 to 5. Needs the extra `zimtohrli`.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: zimtohrli
