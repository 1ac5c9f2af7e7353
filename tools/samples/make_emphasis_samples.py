"""Synthesise the clips in egs/sample/emphasis with public-domain Piper voices.

    pip install piper-tts praat-parselmouth && python -m tools.samples.make_emphasis_samples

`gt` is a source with one stressed word. `pred` stands for a system under test, which says it again
in another voice and keeps, moves or drops the stress. The stress is added by resynthesis.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from tools.emphasis.emphasis_resynthesis import Sentence, emphasise
from tools.emphasis.emphasis_speech import aligned
from tools.samples.piper_voices import RATE, speak
from versa.io.audio import Clip, Samples
from versa.models.asr.word_times import ONSET_LAG_S
from versa.models.emphasis.builtin import spoken_words

FOLDER = Path(__file__).resolve().parents[2] / "egs" / "sample" / "emphasis"
_STRENGTH = 1.5


class Sample(NamedTuple):
    text: str
    gold: int
    stressed_in_output: int | None
    said_instead: str | None = None


SAMPLES = {
    "kept": Sample("She parked the red car behind the school.", 3, 3),
    "reworded": Sample("The doctor called this morning.", 1, 3, "This morning the doctor called."),
    "moved": Sample("We sent seven boxes to the museum.", 2, 3),
    "dropped": Sample("My cousin baked the bread for the party.", 1, None),
}


def stressed(voice: str, text: str, position: int | None, random: np.random.Generator) -> Samples:
    clip, words, _ = aligned(Clip.of(np.pad(speak(voice, text), RATE // 5), RATE), text, voice)
    sentence = Sentence(clip.samples, list(spoken_words(words, ONSET_LAG_S["ctc"]).values()))
    prosody = sentence.as_spoken()
    if position is not None:
        emphasise(sentence, prosody, [position], _STRENGTH, random)
    samples, _ = sentence.resynthesise(prosody)
    return 0.5 * samples / np.abs(samples).max()


def main() -> None:
    random = np.random.default_rng(0)
    lines = []
    for key, (text, gold, in_output, said_instead) in SAMPLES.items():
        sides = {"pred": ("ljspeech", said_instead or text, in_output), "gt": ("john", text, gold)}
        for side, utterance in sides.items():
            (FOLDER / side).mkdir(parents=True, exist_ok=True)
            soundfile.write(FOLDER / side / f"{key}.ogg", stressed(*utterance, random), RATE)
        record = {
            "key": key,
            **{side: f"{side}/{key}.ogg" for side in sides},
            "src_sentence": text.replace(".", " .").split(),
            "gold_emphasis": [gold],
            "language": "en",
        }
        lines.append(json.dumps(record) + "\n")
    (FOLDER / "manifest.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
