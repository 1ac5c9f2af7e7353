"""One self-contained page for a run, or for a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from versa import __version__
from versa.analysis.comparison import Comparison
from versa.analysis.matching import MatchedResults, Measure
from versa.io.files import write_text
from versa.report import standings as wording
from versa.report.examples import Example, examples_for
from versa.report.failures import grouped
from versa.report.item_table import item_table
from versa.report.media import MAX_DURATION_S, Library, gather_sounds
from versa.report.plots import Axis, Strip
from versa.report.standings import Standing
from versa.report.terminal import format_number

_PAGE_BYTES = 24_000_000
# Of what the summary and the plots leave; the audio gets the rest.
_ITEM_TABLE_SHARE = 0.7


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


def write_page(page: Path, matched: MatchedResults, comparison: Comparison) -> None:
    by_metric = wording.standings(comparison)
    panels = [_panel(matched, m, by_metric[m.key]) for m in matched.measures if m.key in by_metric]
    template = _environment().get_template("page.html")
    parts = {
        "comparison": comparison,
        "matched": matched,
        "panels": panels,
        "failures": grouped(matched, "errors"),
        "remarks": grouped(matched, "notes"),
    }
    # Every list's first example comes before any second one, should there be no room for all.
    examples = [each for panel in panels for found in panel.examples.values() for each in found]
    examples.sort(key=lambda example: example.rank)
    wanted = [take.recording for each in examples for take in each.takes if take.recording]
    bare = template.render(parts, items={"rows": []}, library=Library(True), sound_numbers={})
    room = _PAGE_BYTES - len(bare.encode(errors="backslashreplace"))
    measures = [panel.measure for panel in panels if not panel.measure.whole_set]
    items, table_bytes = item_table(matched, measures, int(room * _ITEM_TABLE_SHARE))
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
    environment.filters["number"] = format_number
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
    )


def _landmarks(estimates: dict[str, tuple[float | None, list[float] | None]]) -> list[float | None]:
    return [mark for estimate, ends in estimates.values() for mark in (estimate, *(ends or ()))]
