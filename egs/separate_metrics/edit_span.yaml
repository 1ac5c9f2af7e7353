# edit_in_place: 1 if the words in which `text` differs from `source_text` are recognised at their place.
# edit_text_error: the error rate against `text`.
# edit_substring_match: SpeechEditBench's check, which looks for substrings anywhere.
inputs: {manifest: ../speech_edit/edits.jsonl}
language: en
metrics:
  - name: edit_span
    model_tag: openai/whisper-base
