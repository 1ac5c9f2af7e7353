"""The tables of `versa correlate`."""

from collections.abc import Iterator
from typing import Any

from versa.analysis.correlate.correlation import LEVELS, Correlation
from versa.registry.entry import SIGNS
from versa.report.grid import Cell, Grid
from versa.report.style import Style
from versa.stats.correlation import COEFFICIENTS


def styles_of(found: Correlation, plain: bool = False) -> dict[str, Style]:
    return {
        key: Style.of(key, better, None if plain else found["labels"][key])
        for key, better in found["better"].items()
    }


def overview(found: Correlation) -> str:
    counts = {name: dict(found)[name] for name in ("clips", "systems", "votes", "listeners")}
    return ", ".join(f"{n:,} {name[: -1 if n == 1 else None]}" for name, n in counts.items() if n)


def coefficient_cell(each: Any, name: str) -> Cell:
    ends = each.get(f"{name}_ci95")
    detail = "[{:.2f}, {:.2f}]".format(*ends) if ends else ""
    return Cell("-" if each[name] is None else f"{each[name]:.3f}", detail)


def correlation_grids(found: Correlation, plain: bool = False) -> Iterator[Grid]:
    """A table by clip and one by system, each with the best metric first; then the verdicts."""
    styles, rating_sign = styles_of(found, plain), SIGNS[found["rating_better"]]
    scope = f", {found['scope']}" if found.get("scope") else ""

    def agreement(each: Any) -> float:
        sign, value = SIGNS[found["better"][each["metric"]]], each["spearman"]
        return -2 if value is None else sign * rating_sign * value if sign else abs(value)

    for level in LEVELS:
        if not (own := [each for each in found["correlations"] if each["level"] == level]):
            continue
        rows = [
            [
                Cell(styles[each["metric"]].heading),
                *(coefficient_cell(each, name) for name in COEFFICIENTS),
                Cell(str(each["points"])),
            ]
            for each in sorted(own, key=agreement, reverse=True)
        ]
        arrow = "↓" if rating_sign > 0 else "↑"
        caption = f"A metric marked {arrow} agrees with listeners if its sign is negative."
        if any(each["pearson_ci95"] for each in own):
            held = scope if own[0]["unit"] != "system" else ""
            caption = f"The 95% intervals resample by {own[0]['unit']}{held}. {caption}"
        for halves in (each for each in found["panel"] if each["level"] == level):
            cells = (coefficient_cell(halves, name) for name in COEFFICIENTS)
            ceiling = [Cell(f"{halves['ceiling']:.3f}"), Cell(""), Cell("")]
            rows[:0] = [
                [Cell("Ceiling"), *ceiling, Cell("")],
                [Cell("Half against half"), *cells, Cell("")],
            ]
            caption += (
                " Half against half is how well one half of the listeners follows the other. The "
                "whole panel is steadier, so a perfect metric would reach about the ceiling."
            )
        header = ["Metric", "Pearson", "Spearman", "Kendall", f"{level.capitalize()}s"]
        yield Grid("correlations", f"By {level}", header, rows, caption)
    if verdicts := sorted(found["verdicts"], key=lambda each: each["opposite"] - each["same"]):
        names = ("same", "opposite", "undecided", "only_metric")
        yield Grid(
            "verdicts",
            "Verdicts on pairs of systems",
            [
                "Metric",
                "Same winner",
                "Opposite winner",
                "Undecided",
                "Only the metric",
                "Agreement",
            ],
            [
                [
                    Cell(styles[each["metric"]].heading),
                    *(Cell(str(dict(each)[name])) for name in names),
                    Cell("-" if each["agreement"] is None else f"{each['agreement']:.0%}"),
                ]
                for each in verdicts
            ],
            f"Each of the {verdicts[0]['pairs']:,} pairs is tested alone, at the 5% level{scope}. "
            "The first three columns count the pairs that the listeners decide, and the fourth "
            "those that only the metric decides. Agreement is the share of the metric's verdicts "
            "that the listeners reach too.",
        )
