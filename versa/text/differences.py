"""The stretches in which two word sequences differ."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from versa.text.length import letter_count

_SYLLABLE_LETTERS = 3


class Difference(NamedTuple):
    """Positions in the expected words, and in those that were heard in their place."""

    expected: slice
    heard: slice


def differences(expected: Sequence[str], heard: Sequence[str]) -> list[Difference]:
    """Longest matches are taken first, which keeps a lost or added phrase in one piece.

    One syllable may match by chance, so it does not part two stretches that both change in length.

    >>> differences("we saw a red fox".split(), "we saw a fox".split())
    [Difference(expected=slice(3, 4, None), heard=slice(3, 3, None))]
    """

    def changes_length(each: Difference) -> bool:
        lost, added = "".join(expected[each.expected]), "".join(heard[each.heard])
        return abs(letter_count(added) - letter_count(lost)) >= _SYLLABLE_LETTERS

    found: list[Difference] = []
    for kind, a, b, c, d in SequenceMatcher(None, expected, heard, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        new = Difference(slice(a, b), slice(c, d))
        if found and changes_length(found[-1]) and changes_length(new):
            last = found[-1]
            if letter_count("".join(expected[last.expected.stop : a])) <= _SYLLABLE_LETTERS:
                found.pop()
                new = Difference(slice(last.expected.start, b), slice(last.heard.start, d))
        found.append(new)
    return found
