"""A comparison as Markdown, for a pull request or a report."""

import re
from collections.abc import Iterable, Iterator, Sequence

from versa.analysis.compare.comparison import Comparison
from versa.report.compare import grids
from versa.report.compare.standings import Standing, gate_lines, notes, standings
from versa.report.compare.tables import by_system, marks_of, values_caption
from versa.report.grid import Cell, Grid
from versa.report.terminal import printable


def as_markdown(comparison: Comparison) -> str:
    """Any gate's outcome, the values with a column for each metric, then the differences."""
    blocks = []
    if lines := list(map(_text, gate_lines(comparison))):
        blocks += [f"**{lines[0]}**", "\n".join(f"- {line}" for line in lines[1:])]
    by_metric = standings(comparison)
    header = [_text(column[0].style.heading) for column in by_metric.values()]
    values = [
        [_text(system), *(_value(comparison, each) for each in row)]
        for system, row in by_system(comparison, by_metric)
    ]
    blocks += [_table(["System", *header], values), _text(values_caption(comparison))]
    if len(comparison["systems"]) > 1:
        blocks += grid_blocks([grids.difference_grid(comparison)])
    blocks += map(_text, notes(comparison))
    breakdowns = grids.breakdown_grids(comparison).values()
    blocks += grid_blocks([*grids.summary_grids(comparison), *breakdowns])
    blocks += [_text(grids.breakdown_caption(comparison))] * bool(breakdowns)
    return document(blocks, comparison["warnings"])


def document(blocks: Iterable[str], warnings: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [*blocks, *map(_text, warnings)])) + "\n"


def grid_blocks(listed: Iterable[Grid]) -> Iterator[str]:
    for grid in listed:
        yield grid.title and f"### {_text(grid.title)}"
        yield _table([*map(_text, grid.header)], [[*map(_cell, row)] for row in grid.rows])
        yield _text(grid.caption)


def _text(text: str) -> str:
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _cell(cell: Cell) -> str:
    text = f"**{_text(cell.text)}**" if cell.mark in ("best", "worse") else _text(cell.text)
    # A detail is our own wording, and its brackets hold numbers.
    return f"{text} {cell.detail}"


def _value(comparison: Comparison, each: Standing | None) -> str:
    if each is None:
        return "-"
    number = f"**{each.number}**" if each.value["best"] else each.number
    marks = _text(marks_of(comparison, each))
    return f"{number}{f'<sup>{marks}</sup>' if marks[:1].isalpha() else marks} {each.interval}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str.strip, row))} |" for row in (header, rule, *rows))
