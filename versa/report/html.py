"""One self-contained page for a run, or for a comparison."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from versa import __version__
from versa.analysis.comparison import Comparison
from versa.analysis.matching import MatchedResults, Measure
from versa.analysis.word_errors import ErrorAnalysis, analyse
from versa.io.files import write_text
from versa.report import standings as wording
from versa.report.errors_terminal import slip_text
from versa.report.examples import Example, examples_for
from versa.report.media import MAX_DURATION_S, PageAudio, gather_sounds
from versa.report.plots import Axis, Strip
from versa.report.standings import Standing
from versa.report.terminal import error_breakdown, format_number
from versa.results.format import Row

_PAGE_BYTES = 24_000_000
# Of what the summary and the plots leave; the audio gets the rest.
_ITEM_TABLE_SHARE = 0.7
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
_TEXT_LENGTH = 160


@dataclass(frozen=True)
class Panel:
    """One metric's part of the page. A whole-set metric has no strips."""

    measure: Measure
    standings: Sequence[Standing]
    value_axis: Axis
    change_axis: Axis
    value_strips: dict[str, Strip]
    change_strips: dict[str, Strip]
    examples: dict[str, list[Example]]
    errors: dict[str, ErrorAnalysis]


@dataclass
class RemarkGroup:
    """A system's items with one reason, worded as for the first. The dicts are ordered sets."""

    system: str
    reason: str
    steps: dict[str, None] = field(default_factory=dict)
    keys: dict[str, None] = field(default_factory=dict)


def write_page(page: Path, matched: MatchedResults, comparison: Comparison) -> None:
    by_metric = wording.standings(comparison)
    panels = [_panel(matched, m, by_metric[m.key]) for m in matched.measures if m.key in by_metric]
    template = _environment().get_template("page.html")
    parts = {
        "comparison": comparison,
        "matched": matched,
        "panels": panels,
        "failures": _remark_groups(matched, "errors"),
        "remarks": _remark_groups(matched, "notes"),
    }
    # Every list's first example comes before any second one, should there be no room for all.
    examples = [each for panel in panels for found in panel.examples.values() for each in found]
    examples.sort(key=lambda example: example.rank)
    wanted = [take.recording for each in examples for take in each.takes if take.recording]
    bare = template.render(parts, items={"rows": []}, library=PageAudio(True), sound_numbers={})
    room = _PAGE_BYTES - len(bare.encode(errors="backslashreplace"))
    measures = [panel.measure for panel in panels if not panel.measure.whole_set]
    items, table_bytes = _item_table(matched, measures, int(room * _ITEM_TABLE_SHARE))
    library = gather_sounds(wanted, room - table_bytes)
    numbers = {recording: number for number, recording in enumerate(library.sounds)}
    write_text(page, template.render(parts, items=items, library=library, sound_numbers=numbers))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("versa.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(number=format_number, breakdown=error_breakdown, slip=slip_text)
    environment.globals.update(wording=wording, version=__version__, max_duration_s=MAX_DURATION_S)
    return environment


def _panel(matched: MatchedResults, measure: Measure, column: Sequence[Standing]) -> Panel:
    values = {system: measure.item_values(system) for system in measure.terms}
    changes = {system: own - values[matched.baseline] for system, own in list(values.items())[1:]}
    estimates = {each.system: (each.value["value"], each.value["ci95"]) for each in column}
    deltas = {each.system: (c["delta"], c["ci95"]) for each in column if (c := each.contrast)}
    value_axis = Axis.around(values.values(), _landmarks(estimates))
    change_axis = Axis.around(changes.values(), [0, *_landmarks(deltas)])
    return Panel(
        measure,
        column,
        value_axis,
        change_axis,
        {system: value_axis.strip(own, *estimates[system]) for system, own in values.items()},
        {system: change_axis.strip(own, *deltas[system]) for system, own in changes.items()},
        examples_for(matched, measure),
        {system: analyse(matched, measure, system) for system in values if measure.output.texts},
    )


def _landmarks(estimates: dict[str, tuple[float | None, list[float] | None]]) -> list[float | None]:
    return [mark for estimate, ends in estimates.values() for mark in (estimate, *(ends or ()))]


def _remark_groups(matched: MatchedResults, kind: str) -> list[RemarkGroup]:
    """The rows' `errors` or `notes`, the commonest first. Paths and numbers tell no two apart."""
    groups: dict[tuple[str, str], RemarkGroup] = {}
    for system in matched.rows:
        for key, step, reason in _remarks(matched, system, kind):
            alike = system, _NUMBER.sub("", reason)
            group = groups.setdefault(alike, RemarkGroup(system, reason))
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


def _item_table(
    matched: MatchedResults, measures: Sequence[Measure], budget_bytes: int
) -> tuple[dict[str, Any], int]:
    """For the page's script: as many rows as fit, each a key, a text and cells; and their size."""
    columns = [(measure, system) for measure in measures for system in measure.terms]
    values = np.array([measure.item_values(system) for measure, system in columns])
    rows, size = [], 0
    for index, own in enumerate(values.reshape(len(columns), len(matched.keys)).T):
        by_system = {system: listed[index] for system, listed in matched.rows.items()}
        text = next((row.inputs.get("text") for row in by_system.values() if row), None)
        cells: list[float | str] = [matched.keys[index], str(text or "")[:_TEXT_LENGTH]]
        for value, (measure, system) in zip(own.tolist(), columns, strict=True):
            cells.append(_cell(value, by_system[system], measure.entries[system]["step"]))
        encoded = json.dumps(cells, separators=(",", ":"))
        # Inside a page, each of these four takes six bytes.
        cost = len(encoded) + 1 + 5 * sum(map(encoded.count, "<>&'"))
        if size + cost > budget_bytes:
            break
        rows.append(cells)
        size += cost
    described = [{"metric": m.key, "system": system, "sign": m.sign} for m, system in columns]
    return {"systems": list(matched.files), "columns": described, "rows": rows}, size


def _cell(value: float, row: Row | None, step: str) -> float | str:
    if not math.isnan(value):
        return float(f"{value:.4g}")
    if row is None:
        return "missing"
    return "failed" if step in row.errors else ""
