# tts_fault_any and one rate for each fault: the share of clips that have it. Lower is better.
inputs: {pred: ../sample/pred, text: ../sample/text}
language: en
metrics:
  - name: tts_faults
    model_tag: openai/whisper-base
