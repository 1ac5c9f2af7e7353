"""The stretches in which two word sequences differ."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

from versa.text.language import split_han
from versa.text.length import letter_count

# Added words count as copied from a text if this share of their letters is found in that text.
FROM_TEXT = 0.6

_SYLLABLE_LETTERS = 3


class Difference(NamedTuple):
    """A range of the expected words, and the range of transcribed words that replaced them."""

    expected: slice
    heard: slice


def differences(expected: Sequence[str], heard: Sequence[str]) -> list[Difference]:
    """The word ranges that differ. Longest runs are matched first, so a lost phrase is one range.

    Two ranges that both change in length are merged if only one syllable separates them, since one
    syllable may match by chance.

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


def share_from(added: str, text: str) -> float:
    """The share of the letters of `added` that are in a syllable-long run also found in `text`."""
    added, text = added.replace(" ", ""), text.replace(" ", "")
    run = min(len(added), max(1, round(4 * len(added) / max(1, letter_count(added)))))
    starts = [at for at in range(len(added) - run + 1) if added[at : at + run] in text]
    return len({at + step for at in starts for step in range(run)}) / max(1, len(added))


def repeated_letters(first: str, second: str) -> int:
    """How many letters the second text adds by repeating words of the first.

    >>> [repeated_letters("Go on, Al.", text) for text in ("go on go on Al", "go on sorry Al")]
    [4, 0]
    """
    old, new = (split_han(regex.findall(r"\w+", text.casefold())) for text in (first, second))
    changed = (("".join(old[a]), "".join(new[b])) for a, b in differences(old, new))
    return sum(
        max(0, letter_count(added) - letter_count(lost))
        for lost, added in changed
        if share_from(added, "".join(old)) >= FROM_TEXT
    )
