# Loizou's measures for speech enhancement, each under pysepm_. Needs the extra `pesq`.
# Higher is better: fwsegsnr (dB); c_sig, c_bak, c_ovl (predicted ratings, 1 to 5);
#   csii_high, csii_mid, csii_low, ncm (intelligibility, 0 to 1).
# Lower is better: llr, wss, cd (spectral distances).
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: pysepm
