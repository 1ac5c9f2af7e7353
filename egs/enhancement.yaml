# Does an enhancer remove noise without harming the speech? --pred is its output and --gt the
# clean speech. Score the noisy input too, as a baseline for `versa compare`.
# For real recordings, which have no clean version, add --gt None --no_match.
inputs: {pred: sample/coded, gt: sample/gt}
metrics:
  - name: dnsmos  # dnsmos_bak rises with less noise; dnsmos_sig falls with damaged speech.
  # - name: nisqa  # Also rates gaps and colouration, but its weights are non-commercial.
  - name: srmr  # Rises with less reverberation.
  - name: pesq
  - name: estoi  # Intelligibility.
  - name: signal_metric  # SDR and SI-SNR.
  - name: pysepm  # CSIG, CBAK and COVL, as on VoiceBank-DEMAND.
