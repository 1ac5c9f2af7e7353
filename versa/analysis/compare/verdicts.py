"""Each system's values, and the verdicts on pairs of systems, on some of the matched items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from versa.analysis.compare.caveats import caveats_of
from versa.analysis.matching import MatchedResults, Measure
from versa.results.units import CLIP, Indices, Units
from versa.stats.intervals import LEAST_UNITS, Floats, pooled_intervals, pooled_value
from versa.stats.paired import (
    ALPHA,
    Difference,
    difference,
    draws_for,
    holm,
    least_units,
    newcombe_interval,
    paired_differences,
    units_behind,
)

# A baseline, and the system that is compared with it.
Pair = tuple[str, str]


class Value(TypedDict):
    """A system's value on the items that it scored. docs/comparing.md describes the fields."""

    system: str
    metric: str
    value: float | None
    ci95: list[float] | None
    unit: str
    scope: str | None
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
    scope: str | None
    pairs: int
    unit: str
    units: int
    rests_on: int
    note: str | None
    caveats: list[str]


@dataclass(frozen=True)
class Selection:
    """Some of the matched items, and the units in which they are resampled."""

    items: Indices
    units: Units

    def of(self, terms: Floats) -> Floats:
        """Sum the numerators and denominators by unit, leaving out items that lack any."""
        return self.units.sums(terms[self.items])

    def or_clips(self, scored: NDArray[np.bool_], least: int = LEAST_UNITS) -> "Selection":
        """Resample by clip instead if the scored items come from too few speakers."""
        return Selection(self.items, self.units.or_clips(scored[self.items], least))


def values_of(
    matched: MatchedResults, measures: Sequence[Measure], selection: Selection
) -> list[Value]:
    values, samples, scales = [], [], []
    for measure in measures:
        own = []
        for system in measure.entries:
            if measure.whole_set:
                fitted, sample = (
                    selection.or_clips(np.zeros(len(matched.keys), bool)),
                    np.empty((0, 2)),
                )
            else:
                fitted = selection.or_clips(measure.scored(system))
                sample = fitted.of(measure.terms[system])
            own.append(_value(matched, measure, system, fitted))
            samples.append(sample)
            scales.append(measure.scale)
        _mark_best(own, measure, selection)
        values += own
    for value, interval in zip(values, pooled_intervals(samples, scales), strict=True):
        value["ci95"] = interval
    return values


def count_tests(measure: Measure, selection: Selection, all_pairs: bool) -> int:
    pairs = () if measure.whole_set else pairs_of(measure, all_pairs)
    return sum(bool(_both(measure, pair)[selection.items].any()) for pair in pairs)


def contrasts_of(
    measure: Measure, selection: Selection, tests: int, all_pairs: bool
) -> Iterator[Contrast]:
    """Test each pair of systems. The p-values are raw until `decide` corrects them."""
    pairs, tolerance = pairs_of(measure, all_pairs), measure.tolerance
    if measure.whole_set:
        for pair in pairs:
            base, value = (measure.entries[name]["value"] for name in pair)
            delta = None
            if value is not None and base is not None:
                delta = 0.0 if tolerance.equal(value, base) else value - base
            yield _contrast(measure, pair, Difference(delta))
        return
    least = least_units(tests)
    fitted = {pair: selection.or_clips(_both(measure, pair), least) for pair in pairs}
    samples, worst_cases = {}, {}
    for pair, own in fitted.items():
        sides = {name: measure.terms[name] for name in pair}
        samples[pair] = own.of(tolerance.levelled(np.hstack([*sides.values()])))
        has_gaps = (measure.scored(pair[0]) != measure.scored(pair[1])).any()
        if gain := has_gaps and measure.sign * (difference(samples[pair]) or 0):
            trailer, leader = pair if gain > 0 else pair[::-1]
            skipped = (measure.scored(trailer) & ~measure.scored(leader))[selection.items].sum()
            if skipped:
                sides[leader] = measure.filled(leader)
                filled = own.of(tolerance.levelled(np.hstack([*sides.values()])))
                worst_cases[pair] = leader, skipped, filled
    tested = [*samples.values(), *(case[2] for case in worst_cases.values())]
    found = paired_differences(tested, draws_for(tests))
    at_worst = dict(zip(worst_cases, found[len(pairs) :], strict=True))
    for pair, on_pairs in zip(pairs, found, strict=False):
        both = selection.items[_both(measure, pair)[selection.items]]
        old, new = (measure.terms[name][both] for name in pair)
        units, sample = fitted[pair].units, samples[pair]
        contrast = _contrast(measure, pair, _reported(on_pairs, old, new, measure, len(sample)))
        contrast["pairs"], contrast["units"] = len(both), len(sample)
        contrast["unit"], contrast["scope"] = units.name, units.scope
        contrast["rests_on"] = units_behind(sample)
        if pair in worst_cases and contrast["delta"]:
            _allow_for_worst_case(contrast, at_worst[pair], *worst_cases[pair][:2])
        yield contrast


def _both(measure: Measure, pair: Pair) -> NDArray[np.bool_]:
    return measure.scored(pair[0]) & measure.scored(pair[1])


def _reported(
    found: Difference, old: Floats, new: Floats, measure: Measure, units: int
) -> Difference:
    """The difference computed from the unrounded terms, with an interval suited to the metric."""
    before, after, ends = pooled_value(old), pooled_value(new), found.ci95
    if before is None or after is None:
        return found
    if measure.scale.pass_fail:
        by_clip = newcombe_interval(old[:, 0], new[:, 0])
        if units == len(old):
            ends = by_clip
        elif ends:  # Newcombe's formula ignores clusters, so it only sets the minimum width.
            ends = [max(-1.0, min(ends[0], by_clip[0])), min(1.0, max(ends[1], by_clip[1]))]
    if found.delta and not measure.tolerance.equal(before, after):
        return Difference(after - before, ends, found.p)
    return Difference(0.0, ends and [min(0.0, ends[0]), max(0.0, ends[1])], 1.0)


def pairs_of(measure: Measure, all_pairs: bool) -> list[Pair]:
    """The pairs of systems to test, starting with those of the baseline."""
    pairs = list(combinations(measure.entries, 2))
    return pairs if all_pairs else pairs[: len(measure.entries) - 1]


def decide(
    parts: Sequence[Sequence[Contrast]], measures: Sequence[Measure], repeats: Mapping[str, str]
) -> list[Contrast]:
    """Apply Holm's correction, and set each verdict from the corrected p-value alone.

    Returns:
        The tested contrasts that the correction counts, which leaves out duplicate metrics.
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
        if measure.output.texts:  # An unreadable output is a failure, but counts as deletions.
            counted = (rows[index] for index in selection.items[has_terms])
            unread = sum(entry["step"] in row.errors for row in counted if row)
            scored, failed = scored - unread, failed + unread
    return Value(
        system=system,
        metric=measure.key,
        value=value,
        ci95=None,
        unit=selection.units.name,
        scope=selection.units.scope,
        scored=scored,
        failed=failed,
        missing=missing,
        not_applicable=len(selection.items) - scored - failed - missing,
        left_out=left_out,
        best=False,
        caveats=caveats_of(matched, measure, system, selection.items),
    )


def _mark_best(values: Sequence[Value], measure: Measure, selection: Selection) -> None:
    """Mark the best value. It must still be best if its unscored items get the worst score."""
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
            rival = max(merit for name, merit in merits.items() if name != system)
            merit = min(measure.sign * assured, merits[system])
            value["best"] = not measure.tolerance.ahead(rival, merit)


def _allow_for_worst_case(contrast: Contrast, worst: Difference, leader: str, skipped: int) -> None:
    """Keep the larger p-value: on shared items, or with the leader's missing scores set worst."""
    p, delta = contrast["p"], contrast["delta"]
    assert p is not None and delta is not None and worst.p is not None and worst.delta is not None
    contrast["p"] = max(p, worst.p) if worst.delta * delta > 0 else 1.0
    contrast["note"] = (
        f"{leader} leads on the pairs (p = {p:.2g}), but has no value for {skipped} of the items "
        f"that the other scored; with the worst result on those, the difference is "
        f"{worst.delta:+.3g}"
    )


def _contrast(measure: Measure, pair: Pair, found: Difference) -> Contrast:
    return Contrast(
        system=pair[1],
        baseline=pair[0],
        metric=measure.key,
        delta=found.delta,
        ci95=found.ci95,
        p=found.p,
        p_adjusted=None,
        verdict="undecided" if measure.sign and not measure.whole_set else None,
        scope=None,
        pairs=0,
        unit=CLIP,
        units=0,
        rests_on=0,
        note=None,
        caveats=[],
    )
