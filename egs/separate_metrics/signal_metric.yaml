# In dB, up to 100; higher is better. They suit only systems that keep the waveform.
# sdr: forgives a short filter. si_snr: forgives only a gain.
# With one source, sar and ci_sdr equal sdr, and sir is null.
inputs: {pred: ../sample/coded, gt: ../sample/gt}
metrics:
  - name: signal_metric
