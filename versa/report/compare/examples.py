"""The items worth listening to: each metric's worst, and its biggest regressions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from versa.analysis.matching import MatchedResults, Measure
from versa.report.compare.markup import Word, emphasis, word_errors
from versa.report.media import Recording
from versa.results.rows import Row
from versa.stats.intervals import Floats

_SHOWN = 3
_MAX_FIELDS = 8
_SHOWN_APART = ("pred", "gt", "text")


@dataclass(frozen=True)
class Take:
    """One system's output for an item, or an input clip such as the reference, with a `label`."""

    system: str | None
    value: float | None
    recording: Recording | None
    lines: Mapping[str, Sequence[Word]]
    remark: str | None = None
    spans: Sequence[Mapping[str, Any]] = ()
    label: str = ""


@dataclass(frozen=True)
class Example:
    """One item shown in a page. `rank` counts from 0 among its system's examples."""

    key: str
    rank: int
    change: float | None
    fields: Mapping[str, str]
    takes: Sequence[Take]


def examples_for(matched: MatchedResults, measure: Measure) -> dict[str, list[Example]]:
    """Examples under their headings. The more systems there are, the fewer each one gets."""
    if measure.whole_set:
        return {}
    systems = list(measure.terms)
    # Only a metric with a direction has regressions.
    others = systems[1:] if measure.sign else []
    count = math.ceil(_SHOWN / len(systems))
    signs = {"Worst clips": measure.sign} if measure.sign else {"Lowest": 1, "Highest": -1}
    headings: dict[str, list[Example]] = {}
    for system in others:
        change = measure.changes(system, matched.baseline)
        headings.setdefault("Biggest regressions", []).extend(
            example_of(matched, measure, index, rank, [system, matched.baseline], change[index])
            for rank, index in _lowest(measure.sign * change, math.ceil(_SHOWN / len(others)))
            if measure.sign * change[index] < 0
        )
    headings.get("Biggest regressions", []).sort(key=lambda each: -abs(each.change or 0))
    for heading, sign in signs.items():
        headings[heading] = [
            example_of(matched, measure, index, rank, [system], None)
            for system in systems
            for rank, index in _lowest(sign * measure.item_values(system), count)
            # For a metric that detects a fault, list only the clips that have the fault.
            if not measure.output.spans or measure.item_values(system)[index]
        ]
        headings[heading].sort(key=lambda each: sign * (each.takes[0].value or 0))
    return {heading: found for heading, found in headings.items() if found}


def _lowest(values: Floats, count: int) -> Iterator[tuple[int, int]]:
    order = np.argsort(values, kind="stable")[:count]
    return enumerate(order[~np.isnan(values[order])].tolist())


def example_of(
    matched: MatchedResults,
    measure: Measure,
    index: int,
    rank: int,
    systems: Sequence[str],
    change: float | None,
) -> Example:
    rows = [matched.rows[system][index] or Row() for system in systems]
    takes = [
        take
        for system, row in zip(systems, rows, strict=True)
        for take in with_audio(_take(matched, measure, system, row, index), row, "pred")
    ]
    given = rows[0].inputs
    lines = {"Text": [Word(str(given["text"]))]} if given.get("text") else {}
    if source := emphasis(rows[0], measure.key).get("source"):
        lines["Emphasis"] = source
    if given.get("gt") or lines:
        takes += with_audio(Take(None, None, None, lines, label="Reference"), rows[0], "gt")
    fields = []
    for name, value in rows[0].record.items():
        if name in ("prompt", "mixture") and f"{name}_digest" in given:
            takes += with_audio(Take(None, None, None, {}, label=name.capitalize()), rows[0], name)
        elif _describes(name, value):
            fields.append((name, str(value)))
    return Example(matched.keys[index], rank, change, dict(fields[:_MAX_FIELDS]), takes)


def _take(matched: MatchedResults, measure: Measure, system: str, row: Row, index: int) -> Take:
    # The recogniser's transcript helps to explain any metric's score.
    rates = (each for each in (measure, *matched.measures) if each.output.texts)
    texts = next(
        (
            each.output.texts
            for each in rates
            if system in each.terms and each.scored(system)[index]
        ),
        None,
    )
    lines = {
        "Heard": word_errors(row, texts),
        "Emphasis": emphasis(row, measure.key).get("output", []),
    }
    remark = row.notes.get(measure.entries[system]["step"])
    shown = {label: words for label, words in lines.items() if words}
    value, spans = float(measure.item_values(system)[index]), row.get(measure.output.spans or "")
    return Take(system, value, None, shown, remark, spans or ())


def with_audio(take: Take, row: Row, name: str) -> list[Take]:
    """Add the row's audio to one system's example. Each separated source gets an example."""
    if not (location := row.inputs.get(name)):
        return [take]
    digest = row.inputs.get(f"{name}_digest")
    if not isinstance(location, list):
        return [replace(take, recording=Recording(str(location), digest))]
    together = tuple(map(str, location))
    return [
        replace(
            Take(take.system, take.value, None, {}) if at else take,
            recording=Recording(together, digest, at),
            label=f"{take.label} source {at + 1}".strip(),
        )
        for at in range(len(location))
    ]


def _describes(name: str, value: object) -> bool:
    return name not in _SHOWN_APART and isinstance(value, (str, int, float))
