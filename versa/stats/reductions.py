"""How the rows of a run become one number.

Each reduction over rows is a ratio of two sums, so one formula serves an item, a group, the
corpus and every resample of it. `terms` gives a row's share of the two sums.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

Terms = tuple[float, float]


@dataclass(frozen=True)
class Mean:
    """The mean of a row key: the output's own, unless `of` names another."""

    of: str | None = None
    kind: ClassVar[str] = "mean"

    def row_keys(self) -> list[str]:
        return [self.of or ""]

    def terms(self, row: Mapping[str, Any]) -> Terms | None:
        return _terms(row, self.row_keys(), [], extra_denominator=1)


@dataclass(frozen=True)
class Ratio:
    """The sum of the `numerator` keys over the sum of the `denominator` keys."""

    numerator: Sequence[str]
    denominator: Sequence[str]
    kind: ClassVar[str] = "ratio"

    def row_keys(self) -> list[str]:
        return [*self.numerator, *self.denominator]

    def terms(self, row: Mapping[str, Any]) -> Terms | None:
        return _terms(row, self.numerator, self.denominator)


@dataclass(frozen=True)
class F1:
    """2 hits / (2 hits + false alarms + misses), from the row keys that hold those counts."""

    hits: str
    false_alarms: str
    misses: str
    kind: ClassVar[str] = "f1"

    def row_keys(self) -> list[str]:
        return [self.hits, self.false_alarms, self.misses]

    def terms(self, row: Mapping[str, Any]) -> Terms | None:
        twice = [self.hits, self.hits]
        return _terms(row, twice, [*twice, self.false_alarms, self.misses])


@dataclass(frozen=True)
class WholeSet:
    """A metric that is computed on the whole set, and has no value for a single row."""

    kind: ClassVar[str] = "whole_set"


RowReduction = Mean | Ratio | F1
Reduction = RowReduction | WholeSet


def to_json(reduction: Reduction) -> dict[str, Any]:
    fields = asdict(reduction).items()
    listed = {name: keys if isinstance(keys, str) else list(keys) for name, keys in fields}
    return {"kind": reduction.kind, **listed}


def from_json(stored: Mapping[str, Any]) -> Reduction:
    kinds: dict[str, Any] = {kind.kind: kind for kind in (Mean, Ratio, F1, WholeSet)}
    return kinds[stored["kind"]](**{name: stored[name] for name in stored if name != "kind"})


def with_prefix(reduction: Reduction, prefix: str) -> Reduction:
    """The same reduction over row keys that carry a prefix."""
    renamed: dict[str, Any] = {
        name: prefix + keys if isinstance(keys, str) else tuple(prefix + key for key in keys)
        for name, keys in asdict(reduction).items()
    }
    return replace(reduction, **renamed)


def _terms(
    row: Mapping[str, Any],
    numerator: Sequence[str],
    denominator: Sequence[str],
    extra_denominator: int = 0,
) -> Terms | None:
    above: list[Any] = [row.get(key) for key in numerator]
    below: list[Any] = [row.get(key) for key in denominator]
    return None if None in above or None in below else (sum(above), sum(below) + extra_denominator)
