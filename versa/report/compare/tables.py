"""A comparison as JSON and CSV, and what its tables for papers share."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from versa.analysis.compare.comparison import Comparison, Findings
from versa.io.spreadsheet import text_cell
from versa.report.compare.standings import CAVEAT, LEFT_OUT, Standing, interval_units, method

_CSV_COLUMNS = (
    *("group", "metric", "system", "value", "value_low", "value_high"),
    *("delta", "delta_low", "delta_high", "p", "p_adjusted", "verdict", "pairs", "units"),
    *("scored", "failed", "missing", "not_applicable", "left_out", "best", "note"),
    *("baseline", "caveats", "unit", "scope"),
)


def as_json(findings: Mapping[str, Any]) -> str:
    return json.dumps(findings, allow_nan=False, indent=2) + "\n"


def as_csv(comparison: Comparison) -> str:
    """A line for each metric, system and baseline, at full precision."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, extrasaction="ignore")
    writer.writeheader()
    parts: list[tuple[str, Findings]] = [("", comparison), *comparison["groups"].items()]
    for group, findings in parts:
        contrasts = defaultdict(list)
        for each in findings["comparisons"]:
            contrasts[each["metric"], each["system"]].append(each)
        for value in findings["values"]:
            own: list[Any] = contrasts[value["metric"], value["system"]]
            for contrast in own or [None]:
                cells: dict[str, Any] = {"group": group, **value, **(contrast or {})}
                cells["caveats"] = "; ".join(cells["caveats"])
                for name, part in (("value", value), ("delta", contrast)):
                    ends = part["ci95"] if part else None
                    cells |= zip((f"{name}_low", f"{name}_high"), ends or (), strict=False)
                texts = {n: text_cell(c) for n, c in cells.items() if c and isinstance(c, str)}
                writer.writerow(cells | texts)
    return text.getvalue()


def by_system(
    comparison: Comparison, by_metric: Mapping[str, Sequence[Standing]]
) -> Iterator[tuple[str, list[Standing | None]]]:
    columns = [{each.system: each for each in column} for column in by_metric.values()]
    for system in comparison["systems"]:
        yield system, [column.get(system) for column in columns]


def marks_of(comparison: Comparison, each: Standing) -> str:
    """A value's superscripts: its groups if every pair was tested, or a star for a verdict."""
    marks = "*" * each.significant
    if "leaderboard" in comparison:
        places = comparison["leaderboard"]["metrics"].get(each.value["metric"], ())
        marks = "".join(name for p in places if p["system"] == each.system for name in p["groups"])
    return marks + "†" * bool(each.value["left_out"]) + CAVEAT * bool(each.value["caveats"])


def values_caption(comparison: Comparison) -> str:
    if len(comparison["systems"]) < 2:
        return " ".join(["Values with 95% intervals.", *interval_units(comparison)])
    scopes = {each.get("scope") for each in comparison["comparisons"] if each["p"] is not None}
    scope = f" {scopes.pop()}" if len(scopes) == 1 and None not in scopes else ""
    verdicts = f"* differs from {comparison['baseline']}{scope}."
    if "leaderboard" in comparison:
        verdicts = f"Values that share a letter cannot be told apart{scope}."
    return (
        f"Values with 95% intervals; the best in bold. {verdicts} "
        + f"† {LEFT_OUT}. " * any(value["left_out"] for value in comparison["values"])
        + " ".join([method(comparison), *interval_units(comparison)])
    )
