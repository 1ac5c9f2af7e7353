"""A comparison's numbers as every table words them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from versa.analysis.comparison import Comparison, Findings
from versa.analysis.verdicts import Contrast, Value
from versa.report.terminal import format_number
from versa.stats.paired import ALPHA

ARROWS = {"higher": "↑", "lower": "↓", None: ""}
LEFT_OUT = "has no value for some items that another system scored"
_GAPS = {"failed": "failed", "missing": "missing", "not_applicable": "n/a"}


@dataclass(frozen=True)
class Standing:
    """One system on one metric. The baseline has no contrast.

    Attributes:
        scale: The metric's largest value, so that its column has one number of decimals.
    """

    value: Value
    contrast: Contrast | None
    scale: float

    @property
    def system(self) -> str:
        return self.value["system"]

    @property
    def number(self) -> str:
        return format_number(self.value["value"], self.scale)

    @property
    def interval(self) -> str:
        return _interval([format_number(end, self.scale) for end in self.value["ci95"] or ()])

    @property
    def delta(self) -> str:
        return self._signed(self.contrast["delta"]) if self.contrast else ""

    @property
    def delta_interval(self) -> str:
        ends = self.contrast["ci95"] if self.contrast else None
        return _interval([self._signed(end) for end in ends or ()])

    @property
    def p(self) -> str:
        return format_p(self.contrast["p"]) if self.contrast else ""

    @property
    def p_adjusted(self) -> str:
        return format_p(self.contrast["p_adjusted"]) if self.contrast else ""

    @property
    def pairs(self) -> str:
        return str(self.contrast["pairs"] or "-") if self.contrast else ""

    @property
    def verdict(self) -> str:
        return (self.contrast["verdict"] or "-") if self.contrast else "baseline"

    @property
    def significant(self) -> bool:
        adjusted = self.contrast["p_adjusted"] if self.contrast else None
        return adjusted is not None and adjusted < ALPHA

    @property
    def gaps(self) -> str:
        counts = dict(self.value)
        return ", ".join(f"{counts[name]} {word}" for name, word in _GAPS.items() if counts[name])

    def _signed(self, number: float | None) -> str:
        if number is None:
            return "-"
        text = format_number(number, self.scale)
        # A small difference between large values keeps its digits.
        if number and not float(text):
            text = f"{number:.1e}"
        return f"+{text}" if number > 0 else text


def standings(findings: Findings) -> dict[str, list[Standing]]:
    """Each metric's systems, the baseline first."""
    contrasts = {(each["metric"], each["system"]): each for each in findings["comparisons"]}
    by_metric: dict[str, list[Value]] = {}
    for value in findings["values"]:
        by_metric.setdefault(value["metric"], []).append(value)
    table = {}
    for metric, values in by_metric.items():
        scale = max(abs(value["value"] or 0) for value in values)
        table[metric] = [Standing(v, contrasts.get((metric, v["system"])), scale) for v in values]
    return table


def sections(comparison: Comparison) -> Iterator[tuple[str | None, Findings]]:
    """All the items, without a title, and then each group."""
    yield None, comparison
    for label, findings in comparison["groups"].items():
        yield f"{comparison['by']} = {label}", findings


def format_p(p: float | None) -> str:
    """Three decimals, but a significant p-value never shows as 0.050.

    >>> [format_p(p) for p in (0.04996, 0.00009, 1.0, None)]
    ['0.049', '<0.001', '1.000', '-']
    """
    if p is None:
        return "-"
    return "<0.001" if p < 0.001 else f"{min(p, ALPHA - 0.001) if p < ALPHA else p:.3f}"


def method(comparison: Comparison, findings: Findings) -> str:
    """How the verdicts were reached, in words fit for a caption."""
    parts = comparison["groups"].values() if findings is not comparison else [findings]
    family = sum(each["p"] is not None for part in parts for each in part["comparisons"])
    unit = f"items clustered by {comparison['cluster']}" if comparison["cluster"] else "items"
    return (
        f"Paired randomisation test over {unit}, at the {ALPHA:.0%} level after Holm's "
        f"correction for {family} comparison{'s' * (family != 1)}."
    )


def notes(findings: Findings) -> list[str]:
    return [
        f"{each['metric']}, {each['system']}: {each['note']}."
        for each in findings["comparisons"]
        if each["note"]
    ]


def _interval(ends: Sequence[str]) -> str:
    return f"[{', '.join(ends)}]" if ends else ""
