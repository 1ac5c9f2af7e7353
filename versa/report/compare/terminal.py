"""A comparison as the terminal shows it."""

from rich.table import Column, Table
from rich.text import Text

from versa.analysis.compare.comparison import Comparison
from versa.report.compare import grids
from versa.report.compare.standings import gate_lines, interval_units, method, notes, standings
from versa.report.terminal import (
    MARK_STYLES,
    compact_table,
    plain_console,
    print_grid,
    print_line,
    printable,
)

_WIDE_ENOUGH = 120


def print_comparison(comparison: Comparison) -> None:
    console, compared = plain_console(), len(comparison["systems"]) > 1
    places = {} if "steps" in comparison else grids.place_grids(comparison, plain=True)
    for grid in places.values():
        print_grid(console, grid)
    if places:
        print_line(console, grids.places_caption(comparison), "dim")
    if others := [key for key in comparison["better"] if key not in places]:
        console.print(_table(comparison, others, console.width >= _WIDE_ENOUGH))
    for line in notes(comparison, plain=True):
        print_line(console, line, "yellow")
    if compared and not places:
        print_line(console, method(comparison), "dim")
    for line in interval_units(comparison):
        print_line(console, line, "dim")
    breakdowns = grids.breakdown_grids(comparison, plain=True).values()
    further = [*grids.summary_grids(comparison, plain=True), *breakdowns]
    console.print(end="\n" * bool(further))
    for grid in further:
        print_grid(console, grid)
    if breakdowns:
        print_line(console, grids.breakdown_caption(comparison), "dim")
    for line in comparison["warnings"]:
        print_line(console, line, "yellow")
    for line in gate_lines(comparison):
        print_line(console, line, "bold green" if comparison["gate"]["passed"] else "bold red")


def _table(comparison: Comparison, keys: list[str], wide: bool) -> Table:
    """A narrow one has intervals and gaps on further lines, and only the adjusted p-value."""
    gap = " " if wide else "\n"
    by_metric = {key: own for key, own in standings(comparison, plain=True).items() if key in keys}
    gaps_column = wide and any(each.gaps for column in by_metric.values() for each in column)
    compared = len(comparison["systems"]) > 1
    numeric = ("Value [95%]", *("Difference [95%]", *["p"] * wide, "Holm p", "Pairs") * compared)
    table = compact_table(
        Column("Metric, system", overflow="fold"),
        *(Column(title, justify="right", no_wrap=True) for title in numeric),
        *[Column("Verdict", min_width=9)] * compared,
        *["Unscored"] * gaps_column,
    )
    for metric, column in by_metric.items():
        better = comparison["better"][metric]
        table.add_row(printable(metric) + (f" ({better})" if better else ""), style="bold")
        for each in column:
            against: list[str | Text] = [
                f"{each.delta}{gap}{each.delta_interval}".strip(),
                *[each.p] * wide,
                each.p_adjusted,
                each.pairs,
                Text(each.marked_verdict, style=MARK_STYLES.get(each.verdict, "")),
            ]
            table.add_row(
                f"  {printable(each.system)}",
                f"{each.number}{gap}{each.interval}".strip(),
                *against * compared,
                *[Text(each.gaps, style="red")] * gaps_column,
            )
            if each.gaps and not wide:
                table.add_row(f"    {each.gaps}", style="red")
    return table
