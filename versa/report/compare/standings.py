"""A comparison's numbers as every table words them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from versa.analysis.compare.comparison import Comparison, Findings
from versa.analysis.compare.verdicts import Contrast, Value
from versa.analysis.labels import Label
from versa.report.terminal import format_number, unit_sentences
from versa.results.units import CLIP
from versa.stats.paired import ALPHA

ARROWS = {"higher": "↑", "lower": "↓", None: ""}
LEFT_OUT = "has no value for some items that another system scored"
CAVEAT = "‡"
_GAPS = {"failed": "failed", "missing": "missing", "not_applicable": "n/a"}


@dataclass(frozen=True)
class Style:
    """How a key's numbers are shown. The terminal's is plain, since flags take keys and values.

    Attributes:
        scale: The key's largest value, so that without `digits` its numbers have equal decimals.
    """

    title: str
    arrow: str = ""
    factor: int = 1
    digits: int | None = None
    scale: float = 0

    @classmethod
    def of(cls, key: str, better: str | None, label: Label | None, scale: float = 0) -> "Style":
        if label is None:
            return cls(key, ARROWS[better], scale=scale)
        title = f"{label['label']} ({label['unit']})" if label["unit"] else label["label"]
        factor = 100 if label["unit"] == "%" else 1
        return cls(title, ARROWS[better], factor, label["digits"], scale * factor)

    @property
    def heading(self) -> str:
        return f"{self.title} {self.arrow}".strip()

    def number(self, value: float | None) -> str:
        if value is None or self.digits is None:
            return format_number(value and value * self.factor, self.scale)
        return f"{round(value * self.factor, self.digits) + 0.0:.{self.digits}f}"

    def signed(self, value: float | None) -> str:
        text = self.number(value)
        # A small difference between large values keeps its digits.
        if value and not float(text):
            small = value * self.factor
            text = f"{small:.1e}" if abs(small) < 1e-4 or self.digits is None else f"{small:.1g}"
        return f"+{text}" if (value or 0) > 0 else text

    def interval(self, ends: Sequence[float] | None, signed: bool = False) -> str:
        return f"[{', '.join(map(self.signed if signed else self.number, ends))}]" if ends else ""


@dataclass
class Standing:
    """One system on one metric, as table cells. The baseline has no contrast."""

    value: Value
    contrast: Contrast | None
    style: Style
    system: str
    number: str
    interval: str
    gaps: str
    delta: str = ""
    delta_interval: str = ""
    p: str = ""
    p_adjusted: str = ""
    pairs: str = ""
    verdict: str = "baseline"
    significant: bool = False

    @property
    def marked_verdict(self) -> str:
        if not self.contrast:
            return self.verdict
        words = [self.verdict]
        if self.verdict == "undecided" and self.contrast["ci95"] == [0, 0]:
            words = ["equal"]
        elif self.verdict != "-" and (scope := self.contrast.get("scope")):
            words.append(scope)
        return " ".join([*words, CAVEAT] if self.contrast["caveats"] else words)

    @property
    def excludes_zero_undecided(self) -> bool:
        ends = self.contrast["ci95"] if self.contrast else None
        return self.verdict == "undecided" and ends is not None and ends[0] * ends[1] > 0


def standings(
    comparison: Comparison, findings: Findings | None = None, plain: bool = False
) -> dict[str, list[Standing]]:
    """Each metric's systems against the baseline, which comes first: on all items, or a group's."""
    findings = findings or comparison
    contrasts = {
        (each["metric"], each["system"]): each
        for each in findings["comparisons"]
        if each["baseline"] == comparison["baseline"]
    }
    styles, table = styles_of(comparison, plain), defaultdict(list)
    for value in findings["values"]:
        key = value["metric"]
        table[key].append(standing(value, contrasts.get((key, value["system"])), styles[key]))
    return dict(table)


def styles_of(comparison: Comparison, plain: bool = False) -> dict[str, Style]:
    scales: dict[str, float] = defaultdict(float)
    for value in comparison["values"]:
        scales[value["metric"]] = max(scales[value["metric"]], abs(value["value"] or 0))
    return {
        key: Style.of(key, better, None if plain else comparison["labels"][key], scales[key])
        for key, better in comparison["better"].items()
    }


def standing(value: Value, contrast: Contrast | None, style: Style) -> Standing:
    counts = dict(value)
    gaps = ", ".join(f"{counts[name]} {word}" for name, word in _GAPS.items() if counts[name])
    number, interval = style.number(value["value"]), style.interval(value["ci95"])
    cells = Standing(value, contrast, style, value["system"], number, interval, gaps)
    if contrast:
        cells.delta = style.signed(contrast["delta"])
        cells.delta_interval = style.interval(contrast["ci95"], signed=True)
        cells.p, cells.p_adjusted = format_p(contrast["p"]), format_p(contrast["p_adjusted"])
        cells.pairs, cells.verdict = str(contrast["pairs"] or "-"), contrast["verdict"] or "-"
        cells.significant = contrast["p_adjusted"] is not None and contrast["p_adjusted"] < ALPHA
    return cells


def format_p(p: float | None) -> str:
    """Three decimals, but a significant p-value never shows as 0.050.

    >>> [format_p(p) for p in (0.04996, 0.00009, 1.0, None)]
    ['0.049', '<0.001', '1.000', '-']
    """
    if p is None:
        return "-"
    return "<0.001" if p < 0.001 else f"{min(p, ALPHA - 0.001) if p < ALPHA else p:.3f}"


def method(comparison: Comparison, of_groups: bool = False) -> str:
    """How the verdicts were reached, in words fit for a caption."""
    parts = comparison["groups"].values() if of_groups else [comparison]
    tested = [each for part in parts for each in part["comparisons"] if each["p"] is not None]
    family = sum(each["metric"] not in comparison["repeats"] for each in tested)
    unit = _tested_units(comparison, tested, of_groups)
    repeats = ", ".join(f"{key} repeats {first}" for key, first in comparison["repeats"].items())
    return (
        f"Paired randomisation test over {unit}, at the {ALPHA:.0%} level after Holm's "
        f"correction for {family} comparison{'s' * (family != 1)}"
        + (f" (counted once: {repeats})." if repeats else ".")
    )


def _tested_units(comparison: Comparison, tested: Sequence[Contrast], of_groups: bool) -> str:
    labels: dict[str, dict[str, None]] = {}
    for each in tested:
        unit, scope = each.get("unit", comparison["cluster"] or CLIP), each.get("scope")
        words = "items" if unit == CLIP else f"items clustered by {unit}"
        if scope:  # A group's own verdict says which speakers it covers.
            words = (
                "single items where the verdict says so" if of_groups else f"items, {scope} only"
            )
        labels.setdefault(words, {})[comparison["labels"][each["metric"]]["label"]] = None
    if len(labels) < 2 or of_groups:
        return ", or over ".join(labels) or "items"
    return ", and over ".join(f"{words} ({', '.join(own)})" for words, own in labels.items())


def interval_units(comparison: Comparison) -> list[str]:
    labels = comparison["labels"]
    return unit_sentences((labels[each["metric"]]["label"], each) for each in comparison["values"])


def notes(comparison: Comparison, plain: bool = False) -> list[str]:
    """The caveats, each once with all the metrics that it touches; then the gaps in a lead."""
    styles, touched = styles_of(comparison, plain), defaultdict(list)
    for value in comparison["values"]:
        for caveat in value["caveats"]:
            touched[value["system"], caveat].append(styles[value["metric"]].title)
    caveats = [
        f"{CAVEAT} {', '.join(titles)}: {system}, {caveat}."
        for (system, caveat), titles in touched.items()
    ]
    gaps = [
        f"{styles[each['metric']].title}, {each['system']}: {each['note']}."
        for each in comparison["comparisons"]
        if each["note"] and each["baseline"] == comparison["baseline"]
    ]
    return caveats + gaps


def gate_lines(comparison: Comparison) -> list[str]:
    """The outcome, then each reason. Empty if there is no gate."""
    if (gate := comparison.get("gate")) is None:
        return []
    rule = {
        "worse": "may be worse, significantly or on too few items to test",
        "unproven": "may leave a drop possible",
    }
    margins = ", ".join(f"{key} {amount:g}" for key, amount in gate["margins"].items())
    lines = [
        f"Gate {'passed' if gate['passed'] else 'failed'}: against {comparison['baseline']}, no "
        f"metric {rule[gate['fail_on']]}{f' (margins: {margins})' * bool(margins)}, and no more "
        "items may fail.",
        *(f"{each['system']}, {each['metric']}: {each['reason']}." for each in gate["failures"]),
    ]
    unchecked = f"Not gated, for lack of a direction or a test: {', '.join(gate['unchecked'])}."
    return lines + [unchecked] * bool(gate["unchecked"])
