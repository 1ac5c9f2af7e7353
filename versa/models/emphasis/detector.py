"""What the two detectors share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from versa.io.audio import Clip
from versa.models.asr.word_times import Word

# Start and end in seconds.
Span = tuple[float, float]


class Detector(ABC):
    @abstractmethod
    def spans(self, clip: Clip, words: Sequence[Word], language: str | None) -> list[Span]:
        """The stretches of a clip that are emphasised, in order."""

    def detect(self, clip: Clip, words: Sequence[Word], language: str | None) -> list[int]:
        """The positions of the emphasised words."""
        return words_within(words, self.spans(clip, words, language)) if words else []


def words_within(words: Sequence[Word], spans: Sequence[Span]) -> list[int]:
    """The positions of the words that have more than half of their duration inside the spans."""
    positions = []
    for position, word in enumerate(words):
        start_s, end_s = word["start_s"], word["end_s"]
        if start_s is not None and end_s is not None:
            overlap_s = sum(max(0, min(end_s, to_s) - max(start_s, at_s)) for at_s, to_s in spans)
            # Rounded, so that exactly half is never taken for more.
            if round(2 * overlap_s - (end_s - start_s), 6) > 0:
                positions.append(position)
    return positions
