"""Labelled examples for the emphasis detector: neutral speech, and resynthesised versions of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from parselmouth.praat import run

from tools.emphasis.emphasis_resynthesis import (
    Sentence,
    emphasise,
    end_differently,
    recorded,
    restyled,
)
from tools.emphasis.emphasis_speech import Speech
from versa.models.asr.word_times import ONSET_LAG_S
from versa.models.emphasis.builtin import spoken_words
from versa.models.emphasis.cues import Measured, Spoken, measure, sentences

# The shares of versions with no, one and two emphasised words.
_STRESS_COUNT_SHARES = (0.36, 0.55, 0.09)
_STRENGTHS = (0.55, 1.55)


class Example(NamedTuple):
    measured: Measured
    stressed: list[int]
    speaker: str
    resynthesised: bool


def examples_of(speeches: Iterable[Speech], versions: int, seed: int) -> Iterator[Example]:
    """Each sentence as it was spoken, and versions of it and of its phrases."""
    random = np.random.default_rng(seed)
    run(f"random_initializeWithSeedUnsafelyButPredictably: {seed}")
    for clip, timed, speaker in speeches:
        words = list(spoken_words(timed, ONSET_LAG_S["ctc"]).values())
        for whole in (words[span] for span in sentences(words) if len(words[span]) > 1):
            yield Example(measure(clip.samples, whole, "en"), [], speaker, False)
            for part in [whole, *_phrases(whole)]:
                sentence = Sentence(clip.samples, part)
                for _ in range(versions):
                    yield Example(*_version(sentence, random), speaker, True)


def _phrases(words: list[Spoken]) -> list[list[Spoken]]:
    """Stretches between pauses: short sentences in a human voice, of which there are few."""
    cuts = [at for at in range(1, len(words)) if words[at].start_s - words[at - 1].end_s > 0.25]
    parts = [words[start:end] for start, end in pairwise([0, *cuts, len(words)])]
    return [part for part in parts if 3 <= len(part) < len(words)]


def _version(sentence: Sentence, random: np.random.Generator) -> tuple[Measured, list[int]]:
    count = random.choice(3, p=_STRESS_COUNT_SHARES)
    chances = sentence.can_stress * np.where(sentence.weak, 0.55, 1)
    count = min(count, int(np.count_nonzero(chances)), (len(chances) + 1) // 3)
    stressed = sorted(random.choice(len(chances), count, False, chances / chances.sum()).tolist())
    prosody = restyled(sentence, random)
    if stressed:
        emphasise(sentence, prosody, stressed, random.uniform(*_STRENGTHS), random)
    end_differently(sentence, prosody, random)
    samples, words = sentence.resynthesise(prosody)
    words = _as_recognised(words, prosody.pause_after_s, random)
    return measure(recorded(samples, random), words, "en"), stressed


def _as_recognised(
    words: Sequence[Spoken], pauses_s: Iterable[float], random: np.random.Generator
) -> list[Spoken]:
    """With an aligner's errors, and the commas that Whisper adds at pauses or leaves out."""
    errors_s = random.normal(0, random.choice([0.012, 0.035], p=[0.7, 0.3]), len(words))
    starts_s = np.sort([word.start_s for word in words] + errors_s)
    recognised = []
    for word, start_s, pause_s in zip(words, starts_s, pauses_s, strict=True):
        text = word.text.rstrip(",") if random.random() < 0.2 else word.text
        text += "," if random.random() < 1.5 * pause_s else ""
        recognised.append(Spoken(text, start_s, max(word.end_s, start_s + 0.02)))
    return recognised
