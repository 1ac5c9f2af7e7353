# text_wer, text_cer: errors of one text against another. No audio is read and no model is loaded.
inputs: {text: ../sample/text, hyp: ../sample/hyp}
language: en
metrics:
  - name: text_wer
