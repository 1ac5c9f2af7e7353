"""The main table of a comparison: each system's value on each metric, and its test.

`main_table` formats every cell. The terminal, Markdown, LaTeX, Jupyter and the page only choose
and arrange those cells.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from versa.analysis.compare.comparison import Comparison, Findings
from versa.analysis.compare.verdicts import Contrast, Value
from versa.report.grid import Cell, Grid
from versa.report.style import Style
from versa.stats.paired import ALPHA

LEFT_OUT_MARK, CAVEAT_MARK = "†", "‡"
TITLES = {
    "value": "Value [95%]",
    "difference": "Difference [95%]",
    "p": "p",
    "p_adjusted": "Holm p",
    "pairs": "Pairs",
    "verdict": "Verdict",
    "unscored": "Unscored",
}

_UNSCORED = {"failed": "failed", "missing": "missing", "not_applicable": "n/a"}


@dataclass(frozen=True)
class FormattedScore:
    """One system's score on one metric: a row of the main table.

    Attributes:
        contrast: The test against the baseline; None for the baseline itself.
        cells: A cell for each column in `TITLES`.
    """

    value: Value
    contrast: Contrast | None
    style: Style
    cells: Mapping[str, Cell]

    @property
    def system(self) -> str:
        return self.value["system"]

    @property
    def verdict(self) -> str:
        return (self.contrast["verdict"] or "-") if self.contrast else "baseline"

    @property
    def excludes_zero_undecided(self) -> bool:
        ends = self.contrast["ci95"] if self.contrast else None
        return self.verdict == "undecided" and ends is not None and ends[0] * ends[1] > 0


def main_table(
    comparison: Comparison, findings: Findings | None = None, plain: bool = False
) -> dict[str, list[FormattedScore]]:
    """For each metric key, a row for each system. The baseline is first.

    Args:
        findings: Those of one group of `--by`. The default is those of all items.
        plain: Use the stored keys and values, without labels or percentages.
    """
    findings = findings or comparison
    contrasts = {
        (each["metric"], each["system"]): each
        for each in findings["comparisons"]
        if each["baseline"] == comparison["baseline"]
    }
    styles, table = styles_of(comparison, plain), defaultdict(list)
    for value in findings["values"]:
        key = value["metric"]
        table[key].append(_formatted(value, contrasts.get((key, value["system"])), styles[key]))
    return dict(table)


def values_grid(comparison: Comparison) -> Grid:
    """The main table's values, with a row for each system and a column for each metric."""
    table = main_table(comparison)
    columns = [
        {score.system: _with_test_marks(comparison, score) for score in scores}
        for scores in table.values()
    ]
    rows = [
        [Cell(system), *(column.get(system, Cell("-")) for column in columns)]
        for system in comparison["systems"]
    ]
    headings = [scores[0].style.heading for scores in table.values()]
    return Grid("values", "", ["System", *headings], rows)


def difference_grid(comparison: Comparison) -> Grid:
    """The main table's tests, with a row for each metric and tested pair of systems."""
    columns = [name for name in TITLES if name != "value"]
    rows = []
    for key, scores in main_table(comparison).items():
        baseline, style = scores[0], scores[0].style
        values = {score.system: score.value for score in scores}
        listed = [baseline] if baseline.cells["unscored"].text else []
        listed += [
            _formatted(values[contrast["system"]], contrast, style)
            for contrast in comparison["comparisons"]
            if contrast["metric"] == key
        ]
        for score in listed:
            name = f"{style.title}, {score.system}"
            if score.contrast and comparison["all_pairs"]:
                name += f" against {score.contrast['baseline']}"
            rows.append([Cell(name), *(score.cells[column] for column in columns)])
    return Grid("differences", "", ["Metric, system", *map(TITLES.__getitem__, columns)], rows)


def styles_of(comparison: Comparison, plain: bool = False) -> dict[str, Style]:
    scales: dict[str, float] = defaultdict(float)
    for value in comparison["values"]:
        scales[value["metric"]] = max(scales[value["metric"]], abs(value["value"] or 0))
    return {
        key: Style.of(key, better, None if plain else comparison["labels"][key], scales[key])
        for key, better in comparison["better"].items()
    }


def format_p(p: float | None) -> str:
    """Three decimals, but a significant p-value never shows as 0.050.

    >>> [format_p(p) for p in (0.04996, 0.00009, 1.0, None)]
    ['0.049', '<0.001', '1.000', '-']
    """
    if p is None:
        return "-"
    return "<0.001" if p < 0.001 else f"{min(p, ALPHA - 0.001) if p < ALPHA else p:.3f}"


def _formatted(value: Value, contrast: Contrast | None, style: Style) -> FormattedScore:
    marks = LEFT_OUT_MARK if value["left_out"] else ""
    if value["caveats"]:
        marks += CAVEAT_MARK
    counts = dict(value)
    unscored = (f"{counts[name]} {word}" for name, word in _UNSCORED.items() if counts[name])
    number, interval = style.number(value["value"]), style.interval(value["ci95"])
    cells = dict.fromkeys(TITLES, Cell("")) | {
        "value": Cell(number, interval, "best" if value["best"] else "", marks),
        "verdict": Cell("baseline", mark="baseline"),
        "unscored": Cell(", ".join(unscored), mark="unscored"),
    }
    if contrast:
        interval = style.interval(contrast["ci95"], signed=True)
        cells |= {
            "difference": Cell(style.signed(contrast["delta"]), interval),
            "p": Cell(format_p(contrast["p"])),
            "p_adjusted": Cell(format_p(contrast["p_adjusted"])),
            "pairs": Cell(str(contrast["pairs"] or "-")),
            "verdict": _verdict_cell(contrast),
        }
    return FormattedScore(value, contrast, style, cells)


def _verdict_cell(contrast: Contrast) -> Cell:
    verdict = contrast["verdict"]
    words = [verdict or "-"]
    if verdict == "undecided" and contrast["ci95"] == [0, 0]:
        words = ["equal"]
    elif verdict and (scope := contrast.get("scope")):
        words.append(scope)
    if contrast["caveats"]:
        words.append(CAVEAT_MARK)
    return Cell(" ".join(words), mark=verdict if verdict in ("better", "worse") else "")


def _with_test_marks(comparison: Comparison, score: FormattedScore) -> Cell:
    """Add the system's group letters if all pairs were tested, or a star if it is significant."""
    cell, marks = score.cells["value"], ""
    if "leaderboard" in comparison:
        for place in comparison["leaderboard"]["metrics"].get(score.value["metric"], ()):
            if place["system"] == score.system:
                marks = "".join(place["groups"])
    elif score.contrast and (p := score.contrast["p_adjusted"]) is not None and p < ALPHA:
        marks = "*"
    return cell._replace(superscript=marks + cell.superscript)
