"""Splitting items into the groups of `--by`: by a field's values, or by bins of its numbers."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from versa.analysis.conditions import number_in
from versa.analysis.matching import MatchedResults
from versa.errors import Refusal

UNLABELLED = "(none)"

_MOST_LEVELS = 12
_DEFAULT_BINS = 4

_GAPS = ("na", "n/a", "nan")
_INFINITE = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}

# A group's sort key, and its name.
Level = tuple[tuple[Any, ...], str]


def fields_in(by: str | Sequence[str] | None) -> list[str]:
    """Split `--by` into its fields, each `FIELD`, `FIELD:BINS` or `FIELD:EDGE,EDGE...`.

    >>> fields_in(["snr:0,5,noise", "room"])
    ['snr:0,5', 'noise', 'room']
    """
    listed = [by] if isinstance(by, str) else by or ()
    parts = (part for each in listed for part in re.split(r",(?!\s*[-+.\d]|$)", each))
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def name_of(field: str) -> str:
    return re.sub(r":[-+.,\d\s]+$", "", field)


def groups_of(
    matched: MatchedResults, fields: Sequence[str], records: Mapping[str, Any]
) -> dict[str, list[int]]:
    """The items of each group, in order. A group is one combination of the fields' values."""
    columns = [_levels(field, matched.labels(name_of(field), records)) for field in fields]
    groups: dict[tuple[Level, ...], list[int]] = {}
    for index, levels in enumerate(zip(*columns, strict=True)):
        groups.setdefault(levels, []).append(index)
    named = {", ".join(name for _, name in levels): groups[levels] for levels in sorted(groups)}
    if len(named) < len(groups):
        raise Refusal("--by: commas in the fields' values give two groups one name")
    return named


def _levels(field: str, labels: Sequence[str | None]) -> list[Level]:
    numbers = {
        label: _INFINITE.get(label.lower(), number_in(label))
        for label in labels
        if label is not None
    }
    # R and pandas write missing numbers this way. In a field of words, `NA` may be a name.
    texts = [label for label, number in numbers.items() if number is None]
    if len(texts) < len(numbers) and all(text.lower() in _GAPS for text in texts):
        numbers = {label: number for label, number in numbers.items() if number is not None}
    bins = field.removeprefix(name_of(field))[1:]
    levels: dict[str | None, Level]
    if None in numbers.values():
        if bins:
            text = next(label for label, number in numbers.items() if number is None)
            raise Refusal(f"--by {field}: only numbers can be binned, and one value is {text!r}")
        levels = {label: ((0, *_natural(label)), label) for label in numbers}
    elif edges := _edges(field, bins, [numbers[label] for label in labels if label in numbers]):
        shown = [f"{edge:.15g}" for edge in edges]
        names = [f"< {shown[0]}", *(f"{a} to < {b}" for a, b in pairwise(shown)), f"≥ {shown[-1]}"]
        places = np.searchsorted(edges, np.array([*numbers.values()], dtype=float), side="right")
        levels = {label: ((0, at), names[at]) for label, at in zip(numbers, places, strict=True)}
    else:
        levels = {label: ((0, number), label) for label, number in numbers.items()}
    return [levels.get(label, ((1,), UNLABELLED)) for label in labels]


def _natural(label: str) -> list[Any]:
    """A sort key that puts s2 before s10, and -10dB before -5dB and 2.5dB.

    >>> sorted(["clean", "5", "-5", "10", "-10", "s-10", "s-2"], key=_natural)
    ['-10', '-5', '5', '10', 'clean', 's-2', 's-10']
    """
    parts = re.split(r"((?:(?<![^\W_])-)?\d+(?:\.\d+)?)", label)
    return [Decimal(part) if at % 2 else part for at, part in enumerate(parts)]


def _edges(field: str, bins: str, values: Sequence[Any]) -> list[float]:
    """The bins' edges; None if there are few values, or recurring integers such as speaker ids."""
    if "," in bins:
        given = [number_in(edge) for edge in bins.split(",") if edge.strip()]
        edges = sorted({edge for edge in given if edge is not None})
        if edges != given:
            raise Refusal(f"--by {field}: the edges must be rising numbers")
        return edges
    if bins and not (bins.strip().isdecimal() and int(bins) > 1):
        raise Refusal(f"--by {field}: give 2 or more bins, or edges such as 0,10 or `10,`")
    values = [value for value in values if abs(value) < math.inf]
    distinct = set(values)
    recurs = all(value % 1 == 0 for value in distinct) and 2 * len(distinct) <= len(values)
    if not bins and (len(distinct) <= _MOST_LEVELS or recurs):
        return []
    if len(distinct) <= (count := int(bins or _DEFAULT_BINS)):
        return []
    ordered, sizes = np.unique(np.array(values, dtype=float), return_counts=True)
    shares = sizes.cumsum()[:-1] / len(values)
    cuts = {np.abs(shares - part / count).argmin() for part in range(1, count)}
    return [_round_between(ordered[cut], ordered[cut + 1]) for cut in sorted(cuts)]


def _round_between(low: float, high: float) -> float:
    """
    >>> _round_between(0.1231, 0.1252)
    0.124
    """
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 16))
    return next((edge for edge in rounded if low < edge <= high), float(high))
