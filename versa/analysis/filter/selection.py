"""Which of a result's items meet every condition, and why each of the others does not."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from versa.analysis.conditions import Condition
from versa.errors import Refusal, did_you_mean
from versa.results.reader import ResultFile
from versa.results.rows import DURATION, Row

logger = logging.getLogger(__name__)


class Cause(NamedTuple):
    """Why an item is removed. The subject is a condition, the name that it reads, or a step."""

    kind: Literal["unmet", "no value", "failed"]
    subject: str


class Amount(NamedTuple):
    """An amount of audio. `hours` leaves out the `untimed` clips, whose rows give no length."""

    clips: int
    hours: float
    untimed: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Amount":
        known = [s for row in rows if isinstance(s := row.inputs.get(DURATION), (int, float))]
        return cls(len(rows), math.fsum(known) / 3600, len(rows) - len(known))


@dataclass(frozen=True)
class Selection:
    """A result's rows, divided into kept and removed.

    Attributes:
        causes: For each row, the reasons to remove it; empty if it is kept.
        failed_elsewhere: The rows that meet every condition, but on which another metric failed.
    """

    conditions: Sequence[Condition]
    rows: Sequence[Row]
    causes: Sequence[frozenset[Cause]]
    failed_elsewhere: Sequence[Row]

    def kept(self, kept: bool = True) -> list[Row]:
        return [row for row, own in zip(self.rows, self.causes, strict=True) if bool(own) != kept]

    def every_cause(self) -> list[Cause]:
        """Each condition, even one that removes nothing, and then the other causes that occur."""
        unmet = dict.fromkeys(Cause("unmet", str(condition)) for condition in self.conditions)
        return [*unmet, *sorted(set().union(*self.causes) - set(unmet))]

    def removed_by(self, cause: Cause, only: bool = False) -> list[Row]:
        """The rows that this cause removes; with `only`, the rows that no other cause removes."""
        pairs = zip(self.rows, self.causes, strict=True)
        return [row for row, own in pairs if cause in own and not (only and len(own) > 1)]


def select(result: ResultFile, conditions: Sequence[Condition]) -> Selection:
    """Split the rows into kept and removed. A row on which any metric failed is removed."""
    rows = list(result.rows.values())
    causes = [{Cause("failed", step) for step in row.errors} for row in rows]
    is_elsewhere = [bool(row.errors) for row in rows]
    for condition in conditions:
        values = _values(result, rows, condition.name)
        verdicts = [condition.holds(value) for value in values]
        _check_target(condition, values, verdicts)
        step = result.summary["metrics"].get(condition.name, {}).get("step")
        for index, (row, verdict) in enumerate(zip(rows, verdicts, strict=True)):
            # The summary does not say which step a count or a transcript belongs to.
            is_failure = step in row.errors if step else condition.name in row and row.errors
            if verdict is False:
                causes[index].add(Cause("unmet", str(condition)))
            elif verdict is None and not is_failure:
                causes[index].add(Cause("no value", condition.name))
            is_elsewhere[index] &= bool(verdict) and step not in row.errors
    elsewhere = [row for row, flag in zip(rows, is_elsewhere, strict=True) if flag]
    return Selection(conditions, rows, list(map(frozenset, causes)), elsewhere)


def _values(result: ResultFile, rows: Sequence[Row], name: str) -> list[Any]:
    """Each row's value for a name: a score, else the clip's `duration`, else a manifest field."""
    scores = dict.fromkeys(key for row in rows for key in row.scores)
    if name == "key" or name in scores:
        return [row.get(name) for row in rows]
    field = DURATION if name == "duration" else name.removeprefix("input.")
    if any(field in row.inputs for row in rows):
        return [row.inputs.get(field) for row in rows]
    fields = dict.fromkeys(field for row in rows for field in row.record)
    if field == DURATION:
        own = " The manifest's own field is `input.duration`." if "duration" in fields else ""
        raise Refusal(
            f"{result.path} does not give its clips' lengths. Score it again with --resume, which "
            f"adds them if a metric reads the audio.{own}"
        )
    if name in result.summary["metrics"]:
        raise Refusal(f"{name} is a value of the whole set, so it cannot choose between clips")
    known = [*scores, "key", "duration", *fields]
    by_step = [key for key, entry in result.summary["metrics"].items() if entry["step"] == name]
    hint = f" That metric writes {', '.join(by_step)}." if by_step else did_you_mean(name, known)
    raise Refusal(
        f"{result.path} has no score or field named {name!r}."
        + (hint or f" It has {', '.join(known)}.")
    )


def _check_target(
    condition: Condition, values: Sequence[Any], verdicts: Sequence[bool | None]
) -> None:
    """Refuse a condition whose target is almost certainly a typing mistake."""
    present = [value for value in values if value is not None]
    if not present:
        return
    if all(verdict is None for verdict in verdicts):
        raise Refusal(f"`{condition}` cannot be tested on values such as {present[0]!r:.60}")
    if condition.is_ordering or any(map(condition.equals, present)):
        return
    if not all(type(value) in (int, float) for value in present):
        hint = did_you_mean(condition.target, set(map(str, present[:10_000])))
        logger.warning("No item has %r as its %s.%s", condition.target, condition.name, hint)
    elif condition.number is None:
        raise Refusal(f"`{condition}` needs a plain number, such as {present[0]}")
