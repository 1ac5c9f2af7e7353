"""Each system's values, and the verdicts on pairs of systems, on some of the matched items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from versa.analysis.caveats import caveats_of
from versa.analysis.matching import MatchedResults, Measure
from versa.results.format import is_pass_rate
from versa.stats.intervals import Floats, pooled_intervals, pooled_value, wilson_interval
from versa.stats.paired import ALPHA, Difference, difference, holm, paired_differences

Indices = NDArray[np.intp]
# A baseline, and a system that is held against it.
Pair = tuple[str, str]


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
    caveats: list[str]


class Contrast(TypedDict):
    """One system against another, on the items that both scored."""

    system: str
    baseline: str
    metric: str
    delta: float | None
    ci95: list[float] | None
    p: float | None
    p_adjusted: float | None
    verdict: str | None
    pairs: int
    units: int
    note: str | None
    caveats: list[str]


@dataclass(frozen=True)
class Selection:
    """Some of the matched items, and the number of the unit in which each is resampled."""

    items: Indices
    units: Indices

    def of(self, terms: Floats) -> Floats:
        """The terms of the items that have them all, summed by unit."""
        chosen = terms[self.items]
        complete = ~np.isnan(chosen).any(axis=1)
        units = self.units[complete]
        if len(units) and (np.diff(units) > 0).all():  # Each item is a unit.
            return chosen[complete]
        _, units = np.unique(units, return_inverse=True)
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


def contrasts_of(
    measure: Measure, selection: Selection, draws: int, all_pairs: bool
) -> Iterator[Contrast]:
    """With raw p-values; `decide` adjusts them and gives the verdicts."""
    pairs = pairs_of(measure, all_pairs)
    if measure.whole_set:
        for pair in pairs:
            base, value = (measure.entries[name]["value"] for name in pair)
            delta = None if value is None or base is None else value - base
            yield _contrast(measure, pair, Difference(delta), pairs=0, units=0)
        return
    samples, worst_cases = {}, {}
    for pair in pairs:
        sides = {name: measure.terms[name] for name in pair}
        samples[pair] = selection.of(np.hstack([*sides.values()]))
        has_gaps = (measure.scored(pair[0]) != measure.scored(pair[1])).any()
        if gain := has_gaps and measure.sign * (difference(samples[pair]) or 0):
            trailer, leader = pair if gain > 0 else pair[::-1]
            skipped = (measure.scored(trailer) & ~measure.scored(leader))[selection.items].sum()
            if skipped:
                sides[leader] = measure.filled(leader)
                worst_cases[pair] = leader, skipped, selection.of(np.hstack([*sides.values()]))
    found = paired_differences([*samples.values(), *(c[2] for c in worst_cases.values())], draws)
    at_worst = dict(zip(worst_cases, found[len(pairs) :], strict=True))
    for pair, on_pairs in zip(pairs, found, strict=False):
        both = int((measure.scored(pair[0]) & measure.scored(pair[1]))[selection.items].sum())
        contrast = _contrast(measure, pair, on_pairs, both, len(samples[pair]))
        if pair in worst_cases:
            _allow_for_worst_case(contrast, at_worst[pair], *worst_cases[pair][:2])
        yield contrast


def pairs_of(measure: Measure, all_pairs: bool) -> list[Pair]:
    """The first system's pairs come first."""
    pairs = list(combinations(measure.entries, 2))
    return pairs if all_pairs else pairs[: len(measure.entries) - 1]


def decide(
    parts: Sequence[Sequence[Contrast]], measures: Sequence[Measure], repeats: Mapping[str, str]
) -> list[Contrast]:
    """Correct p-values for their number, and let those alone give the verdicts.

    Returns:
        The family: all that were tested, but for those that repeat another key's.
    """
    signs = {measure.key: measure.sign for measure in measures}
    tested = {
        (number, each["metric"], each["baseline"], each["system"]): each
        for number, part in enumerate(parts)
        for each in part
        if each["p"] is not None
    }
    family = {name: each for name, each in tested.items() if each["metric"] not in repeats}
    adjusted = dict(zip(family, holm([each["p"] or 0 for each in family.values()]), strict=True))
    for (number, key, baseline, system), contrast in tested.items():
        p = contrast["p_adjusted"] = adjusted[number, repeats.get(key, key), baseline, system]
        if p < ALPHA and (gain := signs[key] * (contrast["delta"] or 0)):
            contrast["verdict"] = "better" if gain > 0 else "worse"
    return list(family.values())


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
        caveats=caveats_of(matched, measure, system, selection.items),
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
            assured = pooled_value(selection.of(measure.filled(system)))
        if assured is not None and system in merits:
            rivals = (merit for name, merit in merits.items() if name != system)
            value["best"] = min(measure.sign * assured, merits[system]) >= max(rivals)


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


def _contrast(measure: Measure, pair: Pair, found: Difference, pairs: int, units: int) -> Contrast:
    return Contrast(
        system=pair[1],
        baseline=pair[0],
        metric=measure.key,
        delta=found.delta,
        ci95=found.ci95,
        p=found.p,
        p_adjusted=None,
        verdict="undecided" if measure.sign and not measure.whole_set else None,
        pairs=pairs,
        units=units,
        note=None,
        caveats=[],
    )
