"""How far each word stands out, independent of any detector's threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from versa.io.audio import Clip
from versa.models.asr.word_times import Word
from versa.models.base import Model
from versa.models.emphasis.builtin import builtin_detector, measured_sentences
from versa.models.emphasis.cues import CUES, Table, surplus
from versa.models.emphasis.detector import Scores
from versa.models.weights import Weights

MIN_LINKED_WORDS = 3

# Weights per semitone of pitch, per decibel of level, and per unit of log duration.
_WEIGHTS = {"peak": 0.5, "fall": 0.25, "rise": 0.25, "level": 0.1, "length": 1.0}


@dataclass(frozen=True)
class Prominence(Model[tuple[Clip, list[Word], str | None], Scores]):
    """A word's pitch, level and length, beyond what is usual for such a word in its place.

    Without that allowance, long words and the start of a sentence would agree in any two readings.
    """

    kind: ClassVar[str] = "word-prominence"
    libraries = ("numpy", "soxr")

    norms: Weights
    onset_lag_s: float

    def load(self) -> Table:
        with np.load(self.norms.path) as file:
            return file["expectation"]

    def compute(self, inputs: Sequence[tuple[Clip, list[Word], str | None]]) -> list[Scores]:
        return [self._of_words(*item) for item in inputs]

    def _of_words(self, clip: Clip, words: list[Word], language: str | None) -> Scores:
        values: dict[int, float] = {}
        weights = [_WEIGHTS.get(cue, 0) for cue in CUES]
        for at, measured in measured_sentences(clip, words, language, self.onset_lag_s):
            beyond = surplus(measured, self.network)
            values.update(zip(at, beyond @ weights, strict=True))
        return [values.get(position) for position in range(len(words))]


def word_prominence(onset_lag_s: float) -> Prominence:
    """Build the model from the built-in detector's weights file, which holds the word norms.

    The weights are listed as "word norms", because the run may use another detector.
    """
    return Prominence(replace(builtin_detector().weights, name="word norms"), onset_lag_s)


def linked_correlation(
    source: Scores, target: Scores, links: Iterable[Sequence[int]]
) -> float | None:
    """Pearson's correlation of each source word with the highest of its linked target words.

    >>> linked_correlation([0, 1, 2, None], [4, 2, 0, 9], [[0, 2], [1, 1], [2, 0], [3, 3]])
    1.0
    """
    highest: dict[int, float] = {}
    for at, to in links:
        if source[at] is not None and (value := target[to]) is not None:
            highest[at] = max(value, highest.get(at, value))
    pairs = np.array([(source[at], value) for at, value in highest.items()])
    # Count distinct values, because several source words may be linked to one target word.
    if not highest or min(len(set(side)) for side in pairs.T) < MIN_LINKED_WORDS:
        return None
    return round(float(np.corrcoef(pairs.T)[0, 1]), 12)
