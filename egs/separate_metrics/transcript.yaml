# transcript: the recogniser's output, with its own case and punctuation.
# transcript_of_silence: the clip is silent, so no recogniser was asked.
inputs: {pred: ../sample/pred}
language: en
metrics:
  - name: transcript
    model_tag: openai/whisper-base
