"""Synthesise the tiny benchmark in egs/speech_edit, with public-domain Piper voices.

    pip install piper-tts praat-parselmouth && python -m tools.samples.make_speech_edit_sample

Piper samples its prosody, so each run differs a little.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import speech_edits as edits

from tools.samples.piper_voices import speak
from tools.samples.speech_edits import Example

FOLDER = Path(__file__).resolve().parents[2] / "egs" / "speech_edit"
DOOR, TRAIN = (
    "Please close the blue door before you leave.",
    "My brother took the slow train to the city last night.",
)


def examples() -> Iterator[Example]:
    door, train = speak("ljspeech", DOOR), speak("norman", TRAIN)
    replace, delete = edits.rewording(DOOR, "blue", "green"), edits.rewording(TRAIN, "slow", None)
    green_door = speak("ljspeech", replace["transcript_target"])
    yield Example("green_door", DOOR, door, green_door, [replace])
    yield Example("any_train", TRAIN, train, speak("norman", delete["transcript_target"]), [delete])
    voice = {"type": "speaker", "source_speaker": "ljspeech", "target_speaker": "norman"}
    yield Example("other_voice", DOOR, door, speak("norman", DOOR), [voice], train)
    slower = edits.prosody("speed", direction="slower")
    yield Example("slower", TRAIN, train, edits.resynthesized(train, length=1.25), [slower])
    higher = edits.prosody("pitch", direction="higher")
    yield Example("higher", TRAIN, train, edits.resynthesized(train, semitones=3), [higher])
    stress = edits.prosody("stress", stress_words=["blue"])
    blue = edits.word_span(door, "en", "blue")
    yield Example("stress_blue", DOOR, door, edits.stressed(door, blue), [stress])
    noisy = edits.with_noise(door, np.random.default_rng(0).normal(size=len(door)), 15)
    yield Example("denoise", DOOR, noisy, door, [edits.ENHANCEMENT], door)
    in_room = edits.reverberated(door, edits.ideal_room(0.3))
    yield Example("small_room", DOOR, door, in_room, [edits.room("small_room", 0.2, 0.4)])
    both = edits.resynthesized(green_door, semitones=3)
    yield Example("green_and_higher", DOOR, door, both, [replace, higher])
    # Signal processing cannot make these edits, so their outputs are the sources.
    for name, anchor in (
        ("sad", {"type": "emotion", "source_emotion": "neutral", "target_emotion": "sad"}),
        ("dramatic", {"type": "style", "target_style": "dramatic"}),
        ("laugh", {"type": "paralinguistic", "operation": "add", "event": "laugh"}),
    ):
        yield Example(name, TRAIN, train, train, [anchor])


if __name__ == "__main__":
    for made in ("data", "outputs"):
        shutil.rmtree(FOLDER / made, ignore_errors=True)
    encoding = {"bitrate_mode": "CONSTANT", "compression_level": 0.89}
    edits.write_benchmark(FOLDER, examples(), ".mp3", ["oracle"], **encoding)
