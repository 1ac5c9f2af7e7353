"""What the detectors share: a score for each word, and the choice of words by it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from versa.errors import Refusal
from versa.io.audio import Clip
from versa.models.asr.word_times import Word

# Start and end in seconds.
Span = tuple[float, float]
# A score for each word; None for a word that cannot be scored.
Scores = list[float | None]


class Detector(ABC):
    @abstractmethod
    def word_scores(self, clip: Clip, words: Sequence[Word], language: str | None) -> Scores:
        """Each word's score, from 0 to 1. By default, a word above 0.5 counts as emphasised."""


@dataclass(frozen=True)
class Choice:
    """Which words count as emphasised: the highest `max_words` of those above `threshold`."""

    threshold: float | None = None
    max_words: int | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold < 1:
            raise Refusal(f"`threshold` must be at least 0 and under 1, not {self.threshold}")
        if self.max_words is not None and self.max_words < 1:
            raise Refusal(f"`max_words` must be 1 or more, not {self.max_words}")

    def of(self, scores: Scores) -> list[int]:
        """The emphasised words' indices, in order. With only `max_words`, the threshold is 0.

        >>> scores = [0.1, None, 0.4, 0.3]
        >>> Choice().of(scores), Choice(0.2).of(scores), Choice(max_words=1).of(scores)
        ([], [2, 3], [2])
        """
        usual = 0 if self.max_words else 0.5
        threshold = usual if self.threshold is None else self.threshold
        above = {at: score for at, score in enumerate(scores) if score and score > threshold}
        return sorted(sorted(above, key=lambda at: -above[at])[: self.max_words])


def shares_within(words: Sequence[Word], spans: Sequence[Span]) -> Scores:
    """How much of each word's duration lies inside the spans."""
    shares: Scores = []
    for word in words:
        start_s, end_s = word["start_s"], word["end_s"]
        if start_s is None or end_s is None or end_s <= start_s:
            shares.append(None)
            continue
        overlap_s = sum(max(0, min(end_s, to_s) - max(start_s, at_s)) for at_s, to_s in spans)
        # Rounded, so that exactly half never counts as more than half.
        shares.append(round(overlap_s / (end_s - start_s), 6))
    return shares
