"""Unit-cost edit counts between two normalised texts; they equal jiwer's."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein


class Edits(NamedTuple):
    """How a hypothesis differs from its reference.

    >>> word_edits("salt and pepper", "salt pepper too").errors
    2
    """

    delete: int
    insert: int
    replace: int
    equal: int

    @property
    def errors(self) -> int:
        return self.delete + self.insert + self.replace

    @property
    def reference_length(self) -> int:
        return self.delete + self.replace + self.equal

    @property
    def rate(self) -> float | None:
        """Errors over reference length; None for an empty reference."""
        return self.errors / self.reference_length if self.reference_length else None


def word_edits(reference: str, hypothesis: str) -> Edits:
    return _counts(reference.split(), hypothesis.split())


def character_edits(reference: str, hypothesis: str) -> Edits:
    return _counts(reference, hypothesis)


def aligned(reference: Sequence[str], hypothesis: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Aligned pairs of words or characters. A deletion or insertion has one empty side.

    >>> list(aligned(["a", "b", "c"], ["b", "d"]))
    [('a', ''), ('b', 'b'), ('c', 'd')]
    """
    for _, a, b, c, d in Levenshtein.opcodes(reference, hypothesis).as_list():
        yield from zip_longest(reference[a:b], hypothesis[c:d], fillvalue="")


def _counts(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    kinds = [edit[0] for edit in Levenshtein.editops(reference, hypothesis).as_list()]
    delete, insert, replace = map(kinds.count, ("delete", "insert", "replace"))
    return Edits(delete, insert, replace, len(reference) - delete - replace)
