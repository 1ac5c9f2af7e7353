# asr_wer: errors over the tokens of `text`, pooled over the set; lower is better. A Chinese
# character is a token, and so is a word of any other script.
# asr_errors, asr_ref_tokens: the counts behind it. asr_hyp_text: Whisper's transcript.
inputs: {manifest: ../mer/manifest.jsonl}
metrics:
  - name: transcript_wer
    model_tag: openai/whisper-base
