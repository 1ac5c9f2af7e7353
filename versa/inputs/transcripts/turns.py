"""Transcripts with speakers and times, and the plain text that they give each recording."""

import hashlib
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

# NIST's mark for a stretch of the reference that is not scored.
IGNORED = "ignore_time_segment_in_scoring"


class Turn(NamedTuple):
    """What one speaker says between two times. In a CTM file, each word is a turn."""

    text: str
    start_s: float | None = None
    end_s: float | None = None
    speaker: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class Turns:
    """One recording's turns, in order of their start.

    A row records only its `str`, which is short and changes whenever a turn does.
    """

    turns: tuple[Turn, ...]

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    def __str__(self) -> str:
        digest = hashlib.sha256(json.dumps(self.turns).encode()).hexdigest()
        return f"{len(self)} turns, sha256 {digest[:16]}"


def by_recording(turns: Iterable[tuple[str, Turn]]) -> dict[str, Turns]:
    """Group turns by recording, sorted by start. Ties and untimed turns keep the file's order."""
    grouped: dict[str, list[Turn]] = defaultdict(list)
    for key, turn in turns:
        grouped[key].append(turn)
    for own in grouped.values():
        own.sort(key=lambda turn: turn.start_s or 0.0)
    return {key: Turns(tuple(own)) for key, own in grouped.items()}


def text_of(turns: Iterable[Turn]) -> str:
    """Join all speakers' words. Returns `IGNORED` if every turn with text is marked as ignored."""
    texts = [turn.text for turn in turns if turn.text]
    scored = [text for text in texts if text.lower() != IGNORED]
    return IGNORED if texts and not scored else " ".join(scored)


def paired_texts(reference: Turns, hypothesis: Turns) -> tuple[str, str]:
    """The two texts of a recording, without the stretches that the reference marks as ignored.

    If both have the same number of channels, each text goes channel by channel. Otherwise words
    that overlap in time, as on a telephone call, would be interleaved in only one of the texts.
    """
    references, hypotheses = _channels(reference), _channels(hypothesis)
    if len(references) != len(hypotheses):
        references, hypotheses = [list(reference)], [list(hypothesis)]
    kept = []
    for said, written in zip(references, hypotheses, strict=True):
        is_ignored = _covers([turn for turn in said if turn.text.lower() == IGNORED])
        is_scored = _covers([turn for turn in said if turn.text.lower() != IGNORED])
        kept += [turn for turn in written if is_scored(turn) or not is_ignored(turn)]
    return text_of(turn for channel in references for turn in channel), text_of(kept)


def _channels(turns: Turns) -> list[list[Turn]]:
    grouped: dict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        grouped[(turn.channel or "").lower()].append(turn)
    return [grouped[channel] for channel in sorted(grouped)]


def _covers(stretches: Sequence[Turn]) -> Callable[[Turn], bool]:
    """Return a test of whether a turn lies within a stretch. A single word uses its midpoint."""
    spans = sorted(
        (each.start_s, each.end_s)
        for each in stretches
        if each.start_s is not None and each.end_s is not None
    )
    starts, latest_ends = [start for start, _ in spans], [*accumulate((e for _, e in spans), max)]

    def covers(turn: Turn) -> bool:
        start, end = turn.start_s, turn.end_s
        if start is None or end is None:
            return False
        if len(turn.text.split()) == 1:
            start = end = (start + end) / 2
        before = bisect_right(starts, start)
        return before > 0 and latest_ends[before - 1] >= end

    return covers
