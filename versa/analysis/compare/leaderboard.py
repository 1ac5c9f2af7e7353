"""Ranking systems on each metric and across them, from the verdicts on every pair."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, product
from string import ascii_letters
from typing import TypedDict

import numpy as np
from scipy.special import bdtr

from versa.analysis.compare.verdicts import Contrast, Selection
from versa.analysis.matching import Measure
from versa.stats.intervals import Floats, pooled_value, resample_counts
from versa.stats.paired import ALPHA, least_units
from versa.stats.rounding import Tolerance


class Place(TypedDict):
    """A system's rank. Systems that share a letter in `groups` do not differ significantly."""

    system: str
    rank: int
    groups: list[str]
    behind_best: bool


class MeanRank(TypedDict):
    """A system's mean rank. `first` is the share of resamples in which the system ranks best."""

    system: str
    mean_rank: float
    ci95: list[float]
    first: float


class Leaderboard(TypedDict):
    """The rankings, each with the best first. `counted` names the metrics in the mean ranks."""

    metrics: dict[str, list[Place]]
    mean_ranks: list[MeanRank]
    counted: list[str]


def leaderboard_of(
    systems: Sequence[str],
    measures: Sequence[Measure],
    contrasts: Sequence[Contrast],
    selection: Selection,
    repeats: Collection[str],
) -> Leaderboard:
    """Rank the systems. Unscored items get the worst score, so failing cannot improve a rank."""
    ranked = [each for each in measures if each.sign and not each.whole_set]
    terms = {m.key: {name: selection.of(m.filled(name)) for name in m.terms} for m in ranked}
    places = {}
    for measure in ranked:
        values = {name: pooled_value(each) for name, each in terms[measure.key].items()}
        if merits := {name: measure.sign * v for name, v in values.items() if v is not None}:
            own = [each for each in contrasts if each["metric"] == measure.key]
            by_gaps = _fails_more(measure, selection, len(contrasts))
            places[measure.key] = _places(merits, measure.tolerance, own, by_gaps)
    counted = [
        each
        for each in ranked
        if len(places.get(each.key, ())) == len(systems) and each.key not in repeats
    ]
    mean_ranks = _mean_ranks(systems, counted, selection) if counted else []
    return Leaderboard(metrics=places, mean_ranks=mean_ranks, counted=[m.key for m in counted])


def _fails_more(measure: Measure, selection: Selection, tests: int) -> list[set[str]]:
    """Pairs in which one system fails more often, by a sign test with Bonferroni's correction.

    Such systems must not share a letter, even if they share too few scores for a verdict.
    """
    by_item = np.column_stack([*map(measure.scored, measure.terms)])
    scored = selection.or_clips(by_item.sum(axis=1) > 0, least_units(tests)).of(
        by_item.astype(float)
    )
    apart = []
    for (one, ours), (other, theirs) in combinations(zip(measure.terms, scored.T, strict=True), 2):
        fewer, more = int((ours < theirs).sum()), int((ours > theirs).sum())
        if fewer + more and 2 * tests * bdtr(min(fewer, more), fewer + more, 0.5) < ALPHA:
            apart.append({one, other})
    return apart


def _places(
    merits: Mapping[str, float],
    tolerance: Tolerance,
    contrasts: Iterable[Contrast],
    by_gaps: Iterable[set[str]],
) -> list[Place]:
    every = np.array([*merits.values()])
    ranks = {name: 1 + int(tolerance.ahead(every, own).sum()) for name, own in merits.items()}
    order = sorted(ranks, key=ranks.__getitem__)
    decided = (each for each in contrasts if each["verdict"] in ("better", "worse"))
    apart = [{each["system"], each["baseline"]} for each in decided] + [*by_gaps]
    groups = letter_groups(order, apart)
    return [
        Place(
            system=system,
            rank=ranks[system],
            groups=groups[system],
            behind_best={system, order[0]} in apart,
        )
        for system in order
    ]


def letter_groups(order: Sequence[str], apart: Sequence[set[str]]) -> dict[str, list[str]]:
    """Assign letters so that two systems share one exactly if they are not in `apart`.

    >>> letter_groups(["x", "y", "z"], [{"x", "z"}])
    {'x': ['a'], 'y': ['a', 'b'], 'z': ['b']}
    """
    differing = set(map(frozenset, apart))
    groups: list[list[str]] = []
    for pair in (dict.fromkeys(each) for each in product(order, repeat=2)):
        if frozenset(pair) not in differing and not any(pair.keys() <= {*g} for g in groups):
            groups.append(group := list(pair))
            for system in order:
                if system not in group and not any({system, o} in differing for o in group):
                    group.append(system)
    names = [letter + str(turn or "") for turn in range(len(order)) for letter in ascii_letters]
    return {s: [name for name, g in zip(names, groups, strict=False) if s in g] for s in order}


@np.errstate(divide="ignore", invalid="ignore")
def _mean_ranks(
    systems: Sequence[str], measures: Sequence[Measure], selection: Selection
) -> list[MeanRank]:
    """Mean ranks with intervals. All systems and metrics use the same resamples of the items."""
    columns = [np.nan_to_num(each.filled(system)) for each in measures for system in systems]
    scored = np.any([each.scored(system) for each in measures for system in systems], axis=0)
    units = selection.or_clips(scored).of(np.hstack(columns))
    sums = np.vstack([units.sum(axis=0), *(block @ units for block in resample_counts(len(units)))])
    values = (sums[:, ::2] / sums[:, 1::2]).reshape(len(sums), len(measures), len(systems))
    merits = values * np.array([each.sign for each in measures])[:, None]
    ranks = [_ranks(merits[:, at], each.tolerance) for at, each in enumerate(measures)]
    observed, *others = means = np.mean(ranks, axis=0)
    is_first = means[1:] <= means[1:].min(axis=1, keepdims=True) + 1e-9
    firsts = (is_first / is_first.sum(axis=1, keepdims=True)).mean(axis=0)
    ends = np.quantile(others, [0.025, 0.975], axis=0, method="nearest").T
    return [
        MeanRank(
            system=systems[at],
            mean_rank=float(observed[at]),
            ci95=ends[at].tolist(),
            first=float(firsts[at]),
        )
        for at in np.argsort(observed, kind="stable")
    ]


def _ranks(merits: Floats, tolerance: Tolerance) -> Floats:
    """Rank each row, with 1 for the highest value. Ties get the mean of their ranks."""
    leads = tolerance.ahead(merits[:, None, :], merits[:, :, None])
    return (merits.shape[1] + 1 + leads.sum(axis=2) - leads.sum(axis=1)) / 2
