# Does a text-to-speech system say the right words, in the right voice, and sound natural?
# --pred is its output, --text what it was asked to say, and --gt the target speaker's recordings.
# The models here are small, so that it runs on a laptop. Their values are not those of papers, and
# nor are the default models': for the published WER and SIM, use protocols/seed_tts_en.
inputs: {pred: sample/pred, gt: sample/gt, text: sample/text}
language: en
metrics:
  - name: fwhisper_wer  # Skipped, repeated and mispronounced words.
    model_tag: openai/whisper-base
  - name: tts_faults  # Loops, skips, cut-offs and stalls, from the same transcription.
  - name: speaking_rate  # Speaking slowly lowers WER, so read the two together.
    model_tag: openai/whisper-base
  - name: speaker  # Similarity to an item's `prompt` if it has one, and else to --gt.
    model_tag: resemblyzer
  - name: distill_mos  # Naturalness.
  # - name: utmos  # The naturalness that most papers report. Downloads 411 MB.
  - name: dnsmos  # Noise and artefacts.
  - name: mcd_f0  # Timbre and melody. Needs --gt to hold the same sentences.
    dtw: true
    optional: true  # Left out if there are no references.
