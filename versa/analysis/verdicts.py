"""Each system's values, and its verdicts against the baseline, on some of the matched items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from versa.analysis.matching import MatchedResults, Measure
from versa.results.format import is_pass_rate
from versa.stats.intervals import Floats, pooled_intervals, pooled_value, wilson_interval
from versa.stats.paired import ALPHA, Difference, difference, holm, paired_differences

Indices = NDArray[np.intp]


class Value(TypedDict):
    """A system's value on the items that it scored. docs/comparing.md describes the fields."""

    system: str
    metric: str
    value: float | None
    ci95: list[float] | None
    scored: int
    failed: int
    missing: int
    not_applicable: int
    left_out: int
    best: bool


class Contrast(TypedDict):
    """A system against the baseline, on the items that both scored."""

    system: str
    metric: str
    delta: float | None
    ci95: list[float] | None
    p: float | None
    p_adjusted: float | None
    verdict: str | None
    pairs: int
    units: int
    note: str | None


@dataclass(frozen=True)
class Selection:
    """Some of the matched items, and the number of the unit in which each is resampled."""

    items: Indices
    units: Indices

    def of(self, terms: Floats) -> Floats:
        """The terms of the items that have them all, summed by unit."""
        chosen = terms[self.items]
        complete = ~np.isnan(chosen).any(axis=1)
        _, units = np.unique(self.units[complete], return_inverse=True)
        return np.column_stack([np.bincount(units, column) for column in chosen[complete].T])


def values_of(
    matched: MatchedResults, measures: Sequence[Measure], selection: Selection
) -> list[Value]:
    values, samples = [], []
    for measure in measures:
        own = [_value(matched, measure, system, selection) for system in measure.entries]
        _mark_best(own, measure, selection)
        values += own
        samples += [
            np.empty((0, 2)) if measure.whole_set else selection.of(measure.terms[system])
            for system in measure.entries
        ]
    entries = [entry for measure in measures for entry in measure.entries.values()]
    intervals = pooled_intervals(samples)
    for value, entry, terms, interval in zip(values, entries, samples, intervals, strict=True):
        # Wilson's formula knows nothing of clusters.
        is_plain_rate = is_pass_rate(entry) and (terms[:, 1] == 1).all()
        passes = terms[:, 0].sum()
        value["ci95"] = wilson_interval(passes, len(terms)) if is_plain_rate else interval
    return values


def contrasts_of(measure: Measure, selection: Selection, draws: int) -> Iterator[Contrast]:
    """With raw p-values; `decide` adjusts them and gives the verdicts."""
    baseline, *others = measure.entries
    if measure.whole_set:
        for system in others:
            value, base = (measure.entries[name]["value"] for name in (system, baseline))
            delta = None if value is None or base is None else value - base
            yield _contrast(measure, system, Difference(delta), pairs=0, units=0)
        return
    samples, worst_cases = {}, {}
    for system in others:
        sides = {name: measure.terms[name] for name in (baseline, system)}
        samples[system] = selection.of(np.hstack([*sides.values()]))
        if gain := measure.sign * (difference(samples[system]) or 0):
            leader, trailer = (system, baseline) if gain > 0 else (baseline, system)
            skipped = (measure.scored(trailer) & ~measure.scored(leader))[selection.items].sum()
            if skipped:
                sides[leader] = _filled(measure, leader)
                worst_cases[system] = leader, skipped, selection.of(np.hstack([*sides.values()]))
    found = paired_differences([*samples.values(), *(c[2] for c in worst_cases.values())], draws)
    at_worst = dict(zip(worst_cases, found[len(others) :], strict=True))
    for system, on_pairs in zip(others, found, strict=False):
        pairs = int((measure.scored(baseline) & measure.scored(system))[selection.items].sum())
        contrast = _contrast(measure, system, on_pairs, pairs, len(samples[system]))
        if system in worst_cases:
            _allow_for_worst_case(contrast, at_worst[system], *worst_cases[system][:2])
        yield contrast


def decide(family: Sequence[Contrast], measures: Sequence[Measure]) -> None:
    """Correct a family's p-values for their number, and let those alone give the verdicts."""
    signs = {measure.key: measure.sign for measure in measures}
    tested = [(contrast, p) for contrast in family if (p := contrast["p"]) is not None]
    for (contrast, _), adjusted in zip(tested, holm([p for _, p in tested]), strict=True):
        contrast["p_adjusted"] = adjusted
        if adjusted < ALPHA and (gain := signs[contrast["metric"]] * (contrast["delta"] or 0)):
            contrast["verdict"] = "better" if gain > 0 else "worse"


def _value(matched: MatchedResults, measure: Measure, system: str, selection: Selection) -> Value:
    entry, rows = measure.entries[system], matched.rows[system]
    if measure.whole_set:
        value, scored, failed = entry["value"], entry["scored"], entry["failed"]
        missing = sum(row is None for row in rows)
        left_out = max(other["scored"] for other in measure.entries.values()) - scored
    else:
        has_terms = measure.scored(system)[selection.items]
        unscored = [rows[index] for index in selection.items[~has_terms]]
        value, scored = pooled_value(selection.of(measure.terms[system])), int(has_terms.sum())
        failed = sum(entry["step"] in row.get("errors", ()) for row in unscored if row)
        missing = sum(row is None for row in unscored)
        anyone = np.any([measure.scored(name)[selection.items] for name in measure.terms], axis=0)
        left_out = int(anyone.sum()) - scored
    return Value(
        system=system,
        metric=measure.key,
        value=value,
        ci95=None,
        scored=scored,
        failed=failed,
        missing=missing,
        not_applicable=len(selection.items) - scored - failed - missing,
        left_out=left_out,
        best=False,
    )


def _mark_best(values: Sequence[Value], measure: Measure, selection: Selection) -> None:
    """A system that left items out is best only if it would be with the worst result on those."""
    merits = {v["system"]: measure.sign * v["value"] for v in values if v["value"] is not None}
    if not measure.sign or len(merits) < 2:
        return
    for value in values:
        system, assured = value["system"], value["value"]
        if value["left_out"]:
            if measure.whole_set:
                continue
            assured = pooled_value(selection.of(_filled(measure, system)))
        if assured is not None and system in merits:
            rivals = (merit for name, merit in merits.items() if name != system)
            value["best"] = min(measure.sign * assured, merits[system]) >= max(rivals)


def _filled(measure: Measure, system: str) -> Floats:
    return np.where(measure.scored(system)[:, None], measure.terms[system], measure.worst_terms)


def _allow_for_worst_case(contrast: Contrast, worst: Difference, leader: str, skipped: int) -> None:
    """A lead must hold both on the pairs and with the leader's gaps filled in at their worst."""
    p, delta = contrast["p"], contrast["delta"]
    assert p is not None and delta is not None and worst.p is not None and worst.delta is not None
    contrast["p"] = max(p, worst.p) if worst.delta * delta > 0 else 1.0
    contrast["note"] = (
        f"{leader} leads on the pairs (p = {p:.2g}), but has no value for {skipped} of the items "
        f"that the other scored; with the worst result on those, the difference is "
        f"{worst.delta:+.3g}"
    )


def _contrast(measure: Measure, system: str, found: Difference, pairs: int, units: int) -> Contrast:
    return Contrast(
        system=system,
        metric=measure.key,
        delta=found.delta,
        ci95=found.ci95,
        p=found.p,
        p_adjusted=None,
        verdict="undecided" if measure.sign and not measure.whole_set else None,
        pairs=pairs,
        units=units,
        note=None,
    )
