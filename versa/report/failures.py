"""Failures and notes, grouped by their reason."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from versa.analysis.matching import MatchedResults

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


@dataclass
class Group:
    """A system's items with one reason, worded as for the first. The dicts are ordered sets."""

    system: str
    reason: str
    steps: dict[str, None] = field(default_factory=dict)
    keys: dict[str, None] = field(default_factory=dict)


def grouped(matched: MatchedResults, kind: str) -> list[Group]:
    """The rows' `errors` or `notes`, the commonest first. Paths and numbers tell no two apart."""
    groups: dict[tuple[str, str], Group] = {}
    for system in matched.rows:
        for key, step, reason in _remarks(matched, system, kind):
            group = groups.setdefault((system, _NUMBER.sub("", reason)), Group(system, reason))
            group.steps[step] = group.keys[key] = None
    return sorted(groups.values(), key=lambda group: -len(group.keys))


def _remarks(matched: MatchedResults, system: str, kind: str) -> Iterator[tuple[str, str, str]]:
    for key, row in zip(matched.keys, matched.rows[system], strict=True):
        if row is None:
            if kind == "errors":
                yield key, "all", "missing: this system has no output for the item"
            continue
        for step, reason in row.get(kind, {}).items():
            for side, name in (("pred", "the prediction"), ("gt", "the reference")):
                if location := row.inputs.get(side):
                    reason = str(reason).replace(str(location), name)
            yield key, step, str(reason)
    for entry in matched.files[system].summary["metrics"].values():
        if reason := entry.get(kind.removesuffix("s")):
            yield "(the whole set)", entry["step"], str(reason)
