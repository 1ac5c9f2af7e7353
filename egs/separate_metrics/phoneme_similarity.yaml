# phoneme_similarity: 1 minus the edits between the phonemes recognised in both clips, over the
# reference's length; higher is better. It needs no transcript, and no language.
inputs: {pred: ../sample/pred, gt: ../sample/gt}
metrics:
  - name: phoneme_similarity
    model_tag: default  # facebook/wav2vec2-lv-60-espeak-cv-ft, or another CTC model.
