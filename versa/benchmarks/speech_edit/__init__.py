"""SpeechEditBench: did an edit hit its target, and did the words survive it?

`samples` reads, `recipe` has the engine measure, `targets` and `rows` judge, `summary` counts, and
`layout` and `result_rows` write. `evaluation` takes each task through them.
"""

EVALUATOR_VERSION = "v2"
TASKS = (
    "acoustic_editing",
    "content_editing",
    "compositional_editing",
    "emotion_editing",
    "paralinguistic_editing",
    "prosody_editing",
    "speaker_editing",
    "style_editing",
)
