"""A comparison's further tables: places, mean ranks, the best checkpoint, and groups."""

from collections.abc import Iterator

from versa.analysis.compare.comparison import Comparison
from versa.report.compare.standings import (
    CAVEAT,
    LEFT_OUT,
    Standing,
    method,
    standing,
    standings,
    styles_of,
)
from versa.report.grid import Cell, Grid
from versa.results.units import CLIP
from versa.stats.intervals import LEAST_UNITS

_OUTCOMES = {"better": "+", "worse": "−"}
_TURNED = {"better": "worse", "worse": "better"}


def value_cell(each: Standing) -> Cell:
    marks = "†" * bool(each.value["left_out"]) + CAVEAT * bool(each.value["caveats"])
    return Cell(each.number + marks, each.interval, "best" * each.value["best"])


def places_caption(comparison: Comparison) -> str:
    left_out = any(value["left_out"] for value in comparison["values"])
    return (
        "Systems that share a letter cannot be told apart. In the numbered columns, + means that "
        "the row's system is better than the system of that row number, − that it is worse, and · "
        f"that the test cannot tell. {method(comparison)}"
        + f" † {LEFT_OUT}, and is ranked as if it had the worst result on those. It shares no "
        "letter with a system that fails significantly less often." * left_out
    )


def place_grids(comparison: Comparison, plain: bool = False) -> dict[str, Grid]:
    """For each metric: the systems in order, their groups, and the matrix of pairs."""
    if "leaderboard" not in comparison:
        return {}
    verdicts = {}
    for each in comparison["comparisons"]:
        verdicts[each["metric"], each["system"], each["baseline"]] = each["verdict"] or ""
        verdicts[each["metric"], each["baseline"], each["system"]] = _TURNED.get(
            each["verdict"] or "", ""
        )
    by_metric, grids = standings(comparison, plain=plain), {}
    for key, places in comparison["leaderboard"]["metrics"].items():
        column = {each.system: each for each in by_metric[key]}
        rows = []
        for number, place in enumerate(places, start=1):
            system, groups = place["system"], place["groups"]
            outcomes = (verdicts.get((key, system, other["system"])) for other in places)
            rows.append(
                [
                    Cell(f"{number}. {system}", "(equal)" * (place["rank"] != number)),
                    value_cell(column[system]),
                    Cell((" " if any(name[1:] for name in groups) else "").join(groups)),
                    *map(_outcome, outcomes),
                ]
            )
        header = ["System", "Value [95%]", "Group", *(str(n + 1) for n in range(len(places)))]
        grids[key] = Grid("places", by_metric[key][0].style.heading, header, rows)
    return grids


def _outcome(verdict: str | None) -> Cell:
    if verdict in _OUTCOMES:
        return Cell(_OUTCOMES[verdict], mark=verdict)
    return Cell("" if verdict is None else "·")


def summary_grids(comparison: Comparison, plain: bool = False) -> Iterator[Grid]:
    """Those that span the metrics."""
    styles = styles_of(comparison, plain)
    if series := comparison.get("series"):
        values = {
            (k, e.system): e for k, own in standings(comparison, plain=plain).items() for e in own
        }
        yield Grid(
            "series",
            "The best checkpoint",
            ["Metric", "Best", "Value [95%]", "Cannot be told from it"],
            [
                [
                    Cell(styles[each["metric"]].heading),
                    Cell(each["best"], mark="best"),
                    value_cell(values[each["metric"], each["best"]])._replace(mark=""),
                    Cell(", ".join(each["tied"]) or "none"),
                ]
                for each in series
            ],
            "The best is chosen on these very items, so its value is a little optimistic. "
            + method(comparison),
        )
    if (board := comparison.get("leaderboard")) and board["mean_ranks"]:
        yield Grid(
            "mean-ranks",
            "Mean rank",
            ["System", "Mean rank [95%]", "First in"],
            [
                [
                    Cell(each["system"]),
                    Cell(f"{each['mean_rank']:.2f}", "[{:.2f}, {:.2f}]".format(*each["ci95"])),
                    Cell(f"{each['first']:.0%}"),
                ]
                for each in board["mean_ranks"]
            ],
            f"The mean of the ranks on {', '.join(styles[key].title for key in board['counted'])}; "
            "1 is best. The interval, and how often a system comes first, are from resampling the "
            "test set. Other metrics could give another order."
            + f" The notes marked {CAVEAT} touch it too."
            * any(v["caveats"] for v in comparison["values"]),
        )
    if ranks := comparison.get("ranking"):
        yield Grid(
            "ranking",
            "The recipe's ranking",
            ["System", "Overall rank", *ranks[0]["categories"]],
            [
                [
                    Cell(e["system"]),
                    *(Cell(f"{x:.3f}") for x in (e["overall"], *e["categories"].values())),
                ]
                for e in ranks
            ],
            "Ranks on each metric, averaged within each category and then across them; the lowest "
            "wins. A rank says nothing of whether a difference is real.",
        )


def breakdown_grids(comparison: Comparison, plain: bool = False) -> dict[str, Grid]:
    """For each metric, a row for each group of `--by` and a column for each system."""
    rows: dict[str, list[list[Cell]]] = {}
    headers = {}
    for label, findings in comparison["groups"].items():
        for key, column in standings(comparison, findings, plain).items():
            value = column[0].value
            count = value["scored"] + value["failed"] + value["missing"] + value["not_applicable"]
            named = [Cell(f"{comparison['by']} = {label}"), Cell(str(count))]
            rows.setdefault(key, []).append([*named, *map(_group_cell, column)])
            headers[key] = ["Group", "Items", *(each.system for each in column)]
    styles = styles_of(comparison, plain)
    return {
        key: Grid("breakdown", f"{styles[key].heading} by {comparison['by']}", headers[key], own)
        for key, own in rows.items()
    }


def breakdown_caption(comparison: Comparison) -> str:
    if len(comparison["systems"]) < 2:
        return f"Each group's values, with 95% intervals.{_group_units(comparison)}"
    return (
        f"Each group's values, with 95% intervals and any verdict against "
        f"{comparison['baseline']}. {method(comparison, of_groups=True)}{_group_units(comparison)}"
    )


def _group_units(comparison: Comparison) -> str:
    values = [each for part in comparison["groups"].values() for each in part["values"]]
    units = {each.get("unit", CLIP) for each in values} - {CLIP}
    words = "".join(f" Intervals resample by {unit}." for unit in units)
    if any(each.get("scope") for each in values):
        words += (
            f" Where a group has under {LEAST_UNITS} speakers or prompts, its intervals resample "
            "by clip, and hold only for those speakers or prompts."
        )
    return words


def _group_cell(each: Standing) -> Cell:
    cell = value_cell(each)
    if each.verdict in _OUTCOMES:
        cell = Cell(cell.text, f"{cell.detail} {each.marked_verdict}".strip(), each.verdict)
    return cell._replace(detail=f"{cell.detail} ({each.gaps})".strip()) if each.gaps else cell


def difference_grid(comparison: Comparison) -> Grid:
    """Every pair that was tested, and the baseline too where it has gaps."""
    styles = styles_of(comparison)
    values = {(each["metric"], each["system"]): each for each in comparison["values"]}
    rows = []
    for key, style in styles.items():
        first = standing(values[key, comparison["baseline"]], None, style)
        own = (each for each in comparison["comparisons"] if each["metric"] == key)
        for each in [first] * bool(first.gaps) + [
            standing(values[key, contrast["system"]], contrast, style) for contrast in own
        ]:
            other = f" against {each.contrast['baseline']}" if each.contrast else ""
            rows.append(
                [
                    Cell(f"{style.title}, {each.system}{other * comparison['all_pairs']}"),
                    Cell(each.delta, each.delta_interval),
                    *map(Cell, (each.p, each.p_adjusted, each.pairs)),
                    Cell(each.marked_verdict, mark=each.verdict * (each.verdict in _OUTCOMES)),
                    Cell(each.gaps),
                ]
            )
    header = ["Metric, system", "Difference [95%]", "p", "Holm p", "Pairs", "Verdict", "Unscored"]
    return Grid("differences", "", header, rows)
