"""The built-in detector: a small network over `cues`, fitted by the scripts in tools/emphasis.

Standing out further in any cue never lowers a word's score, since no weight on the evidence is
negative. That keeps the network from learning the quirks of resynthesised speech.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from versa.errors import ModelUnavailable
from versa.io.audio import Clip
from versa.io.cache import file_digest
from versa.models.asr.word_times import Word
from versa.models.base import Model
from versa.models.emphasis.contours import RATE, Track
from versa.models.emphasis.cues import Measured, Spoken, Table, evidence, measure, sentences
from versa.models.emphasis.detector import Detector, Span
from versa.models.weights import Weights

WEIGHTS_FILE = Path(__file__).with_name("builtin.json")
WEIGHTS_FORMAT = 1


@dataclass(frozen=True)
class Network:
    """One hidden layer. A weights file holds these fields and `format`.

    Attributes:
        expectation: What a word's cues would be anyway, as a linear map of its place.
        threshold: The score above which a word is emphasised.
    """

    expectation: Table
    mean: Track
    scale: Track
    hidden_weights: Table
    hidden_bias: Track
    output_weights: Track
    output_bias: float
    threshold: float

    @classmethod
    def read(cls, path: Path) -> "Network":
        stored = json.loads(path.read_bytes())
        if stored.get("format") != WEIGHTS_FORMAT:
            raise ModelUnavailable(
                f"{path} has format {stored.get('format')}, not {WEIGHTS_FORMAT}"
            )
        values: list[Any] = [np.array(stored[field.name])[()] for field in fields(cls)]
        return cls(*values)

    def scores(self, measured: Measured) -> Track:
        """The log odds that each word of a sentence is emphasised."""
        inputs = softly_clipped((inputs_of(measured, self.expectation) - self.mean) / self.scale)
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_bias)
        return hidden @ self.output_weights + self.output_bias


def inputs_of(measured: Measured, expectation: Table) -> Table:
    return np.column_stack([evidence(measured, expectation), measured.places])


def softly_clipped(standardised: Table) -> Table:
    """So that no one faulty measurement decides."""
    return 3 * np.tanh(standardised / 3)


@dataclass(frozen=True)
class BuiltinDetector(Model[tuple[Clip, list[Word], str | None], list[float | None]], Detector):
    """Gives each word a score, which is above 0 if it is emphasised.

    The score is None for a word without times, or with no other word to compare it with.

    Attributes:
        onset_lag_s: How late the words' starts are, as `WordTimes.onset_lag_s` says.
    """

    kind: ClassVar[str] = "emphasis-detector"
    libraries = ("numpy", "soxr")

    weights: Weights
    onset_lag_s: float = 0.0

    def load(self) -> Network:
        return Network.read(self.weights.path)

    def compute(
        self, inputs: Sequence[tuple[Clip, list[Word], str | None]]
    ) -> list[list[float | None]]:
        return [self._scores(*item) for item in inputs]

    def spans(self, clip: Clip, words: Sequence[Word], language: str | None) -> list[Span]:
        scores, timed = self.one((clip, list(words), language)), spoken_words(words, 0)
        return [word[1:] for position, word in timed.items() if (scores[position] or 0) > 0]

    def _scores(self, clip: Clip, words: list[Word], language: str | None) -> list[float | None]:
        timed = spoken_words(words, self.onset_lag_s)
        samples, positions, spoken = clip.at(RATE), list(timed), list(timed.values())
        scores: dict[int, float] = {}
        for sentence in sentences(spoken):
            if len(spoken[sentence]) > 1:
                log_odds = self.network.scores(measure(samples, spoken[sentence], language))
                margins = log_odds - self.network.threshold
                scores.update(zip(positions[sentence], margins, strict=True))
        return [scores.get(position) for position in range(len(words))]


def spoken_words(words: Sequence[Word], onset_lag_s: float) -> dict[int, Spoken]:
    """The timed words by position. Punctuation that stands alone joins the word before it."""
    spoken: dict[int, Spoken] = {}
    for position, word in enumerate(words):
        text, start_s, end_s = word["text"], word["start_s"], word["end_s"]
        if start_s is not None and end_s is not None and any(map(str.isalnum, text)):
            spoken[position] = Spoken(text, start_s - onset_lag_s, end_s)
        elif spoken and not any(map(str.isalnum, text)):
            last = next(reversed(spoken))
            spoken[last] = spoken[last]._replace(text=spoken[last].text + text)
    return spoken


def builtin_detector(onset_lag_s: float = 0.0) -> BuiltinDetector:
    revision = f"sha256:{file_digest(WEIGHTS_FILE)[:32]}"
    return BuiltinDetector(Weights("built-in", revision, WEIGHTS_FILE), onset_lag_s)
