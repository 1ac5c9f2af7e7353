# emphasis_{f1,precision,recall}: emphasised words against those expected, pooled over the set.
# emphasis_{f1,precision,recall}_averaged: the mean of the rows' values. Higher is better.
# emphasis_{hits,false_alarms,misses}: the counts behind them.
# emphasis_words: [word, start, end]. emphasis_detected, emphasis_expected: positions among them.
# emphasis_word_scores: from 0 to 1. prominence_correlation: with the reference's, from -1 to 1.
# A manifest gives src_sentence, gold_emphasis and language. Without gold_emphasis, the emphasis
# that is detected in the reference is expected.
inputs: {manifest: ../sample/emphasis/manifest.jsonl}
metrics:
  - name: emphasis_f1
    model_tag: openai/whisper-base  # Small and quick. EmphAssess uses the default, large-v2.
    classifier: null                # EmphaClass's folder; null is the built-in detector.
    max_words: null                 # 1 for a test set with exactly one emphasised word.
    word_times: ctc                 # Or whisper, for a language with no aligner.
    simalign_method: itermax
