"""Ranking systems by their ranks on each metric, averaged by category, as URGENT does."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import mean
from typing import TypedDict

import numpy as np

from versa.analysis.matching import MatchedResults, Measure
from versa.stats.intervals import pooled_value


class Rank(TypedDict):
    """A system's ranks; lower is better. `overall` is the mean of the categories' mean ranks."""

    system: str
    overall: float
    categories: dict[str, float]
    metrics: dict[str, int]


def rank_systems(matched: MatchedResults) -> tuple[list[Rank], list[str]]:
    """The ranking that the recipes declare, best first, and warnings about it."""
    declared = [file.summary.get("ranking") for file in matched.files.values()]
    if len(declared) < 2 or not any(declared):
        return [], []
    if any(each != declared[0] for each in declared):
        return [], ["No ranking is shown, since the systems' recipes do not declare the same one."]
    categories = declared[0] or {}
    wanted = [key for keys in categories.values() for key in keys]
    by_metric = {
        measure.key: dense_ranks(merits)
        for measure in matched.measures
        if measure.key in wanted and (merits := _merits(matched, measure))
    }
    warnings, is_protocol = [], "protocol" in matched.files[matched.baseline].summary
    if absent := [key for key in wanted if key not in by_metric]:
        warnings.append(f"Not the official ranking: it leaves out {', '.join(absent)}.")
    for name, file in matched.files.items():
        failed = any(file.summary["metrics"][key]["failed"] for key in by_metric)
        if by_metric and (failed or None in matched.rows[name]):
            how = "on fewer items" if is_protocol else "with the worst result on some items"
            warnings.append(f"{name} is ranked {how}, since some failed or are missing.")
    return mean_ranks(by_metric, categories), warnings


def dense_ranks(merits: Mapping[str, float]) -> dict[str, int]:
    """Ranks in which ties share a rank and no rank is skipped.

    >>> dense_ranks({"a": 0.5, "b": 0.9, "c": 0.9})
    {'a': 2, 'b': 1, 'c': 1}
    """
    order = sorted(set(merits.values()), reverse=True)
    return {system: order.index(merit) + 1 for system, merit in merits.items()}


def mean_ranks(
    by_metric: Mapping[str, Mapping[str, int]], categories: Mapping[str, Sequence[str]]
) -> list[Rank]:
    ranks = []
    for system in next(iter(by_metric.values()), ()):
        own = {key: each[system] for key, each in by_metric.items()}
        # Use exact fractions, so that rounding cannot break a tie.
        means = {
            category: mean(Fraction(own[key]) for key in keys if key in own)
            for category, keys in categories.items()
            if own.keys() & keys
        }
        shown = {category: float(value) for category, value in means.items()}
        overall = float(mean(means.values()))
        ranks.append(Rank(system=system, overall=overall, categories=shown, metrics=own))
    return sorted(ranks, key=lambda rank: rank["overall"])


def _merits(matched: MatchedResults, measure: Measure) -> dict[str, float]:
    """Values signed so that higher is better; -inf for none. Empty if a system lacks the metric."""
    values = {system: entry["value"] for system, entry in measure.entries.items()}
    if len(values) < len(matched.files) or set(values.values()) == {None} or not measure.sign:
        return {}
    protocol = matched.files[matched.baseline].summary.get("protocol")
    # Failing on hard items must not improve a rank, unless a challenge's protocol sets the rule.
    if not (protocol or measure.whole_set):
        for system in (name for name, value in values.items() if value is not None):
            terms = measure.filled(system)
            values[system] = pooled_value(terms[~np.isnan(terms[:, 0])])
    known = {system: value for system, value in values.items() if value is not None}
    # Values that are equal at the protocol's printed precision are a tie.
    figures = protocol["figures"] if protocol else {}
    for figure in figures.values():
        if figure["key"] == measure.key and figure["decimals"] is not None:
            places = figure["decimals"] + (2 if figure["percent"] else 0)
            known = {system: round(value, places) for system, value in known.items()}
    merits = dict.fromkeys(values, -math.inf)
    for system, value in known.items():
        equals = (other for other in known.values() if measure.tolerance.equal(value, other))
        merits[system] = measure.sign * next(equals)
    return merits
