"""Pearson's, Spearman's and Kendall's correlations, with intervals from resampling units.

A resample is a weight for each unit, so that no coefficient needs the points to be copied.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versa.stats.intervals import SEED, Floats, expanded_percentiles, resample_counts

COEFFICIENTS = ("pearson", "spearman", "kendall")

MIN_UNITS = 5

_MIN_POINTS = 3
_MAX_UNITS = 500
_RESAMPLES = 2000
_BLOCK_CELLS = 2**21
_Z_95 = 1.959964

Indices = NDArray[np.intp]


class Estimate(NamedTuple):
    value: float | None = None
    ci95: list[float] | None = None


def coefficients(x: Floats, y: Floats) -> list[float]:
    """The three `COEFFICIENTS`, in order; NaN if x or y is constant. Kendall's is tau-b.

    >>> [round(r, 3) for r in coefficients(np.array([1, 2, 3, 9.0]), np.array([1, 3, 2, 4.0]))]
    [0.826, 0.8, 0.667]
    """
    from scipy import stats

    if len(x) < _MIN_POINTS or not (np.ptp(x) and np.ptp(y)):
        return [math.nan] * len(COEFFICIENTS)
    linear = (np.corrcoef(a, b)[0, 1] for a, b in ((x, y), map(stats.rankdata, (x, y))))
    return [*map(float, linear), float(stats.kendalltau(x, y).statistic)]


def correlations(x: Floats, y: Floats, units: Indices) -> dict[str, Estimate]:
    """Each coefficient with its 95% interval. Points of one unit are resampled together."""
    values = coefficients(x, y)
    if math.isnan(values[0]):
        return dict.fromkeys(COEFFICIENTS, Estimate())
    units = np.unique(units, return_inverse=True)[1]
    if (count := int(units.max()) + 1) < MIN_UNITS:
        return {name: Estimate(value) for name, value in zip(COEFFICIENTS, values, strict=True)}
    if count > _MAX_UNITS:  # Random groups of independent units are also independent.
        units = (np.random.default_rng(SEED).permutation(count) % _MAX_UNITS)[units]
        count = _MAX_UNITS
    estimates = {}
    for name, value, draws in zip(COEFFICIENTS, values, _resampled(x, y, units), strict=True):
        ends = expanded_percentiles(draws[np.isfinite(draws)], count) + _fisher(name, value, len(x))
        estimates[name] = Estimate(
            value, [max(-1.0, min(*ends, value)), min(1.0, max(*ends, value))]
        )
    return estimates


def _fisher(name: str, value: float, points: int) -> list[float]:
    """Bonett and Wright's (2000) interval. On a few sorted points, a bootstrap's has no width."""
    variance = {
        "pearson": 1 / (points - 3),
        "spearman": (1 + value**2 / 2) / (points - 3),
        "kendall": 0.437 / (points - 4),
    }[name]
    # Keep atanh finite: treat a perfect rank order as half a swap short of perfect.
    limit = 1 - {"pearson": 1e-12, "spearman": 6 / points**3, "kendall": 2 / points**2}[name]
    centre = math.atanh(max(-limit, min(limit, value)))
    return [math.tanh(centre + side * _Z_95 * math.sqrt(variance)) for side in (-1, 1)]


@np.errstate(divide="ignore", invalid="ignore")
def _resampled(x: Floats, y: Floats, units: Indices) -> Floats:
    """The resampled coefficients, of shape (coefficients, resamples)."""
    counts = np.concatenate([*resample_counts(int(units.max()) + 1)])[:_RESAMPLES]
    concordance, found = _concordance(x, y, units), []
    ties = [_Ties(side) for side in (x, y)]
    # Rescale, so that one threshold detects a constant resample at any magnitude.
    x, y = ((side - side.mean()) / side.std() for side in (x, y))
    for block in np.array_split(counts, math.ceil(len(counts) * len(x) / _BLOCK_CELLS)):
        weights = block[:, units]
        (x_ranks, x_pairs), (y_ranks, y_pairs) = (side.ranked(weights) for side in ties)
        kendall = ((block @ concordance) * block).sum(axis=1) / np.sqrt(x_pairs * y_pairs)
        found.append([_pearson(x, y, weights), _pearson(x_ranks, y_ranks, weights), kendall])
    return np.hstack(found)


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=1, keepdims=True)
    x, y = (side - (side * weights).sum(axis=1, keepdims=True) / total for side in (x, y))
    xy, xx, yy = (np.einsum("bn,bn,bn->b", weights, a, b) for a, b in ((x, y), (x, x), (y, y)))
    return np.where(np.minimum(xx, yy) > 1e-20, xy / np.sqrt(xx * yy), np.nan)


class _Ties:
    """The values of x or of y, sorted into runs of ties."""

    def __init__(self, values: Floats) -> None:
        self._order = np.argsort(values)
        self._starts = np.unique(values[self._order], return_index=True)[1]
        self._run_of = np.unique(values, return_inverse=True)[1]

    def ranked(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each resample: every point's mid-rank, and the number of ordered untied pairs."""
        runs = np.add.reduceat(weights[:, self._order], self._starts, axis=1)
        ranks = runs.cumsum(axis=1) - runs / 2
        return ranks[:, self._run_of], runs.sum(axis=1) ** 2 - (runs**2).sum(axis=1)


def _concordance(x: Floats, y: Floats, units: Indices) -> Floats:
    """For each two units, the concordant minus the discordant pairs of their points."""
    order = np.argsort(units, kind="stable")
    x, y, units = x[order], y[order], units[order]
    starts = np.unique(units, return_index=True)[1]
    matrix = np.zeros((len(starts), len(starts)))
    for rows in np.array_split(np.arange(len(x)), math.ceil(len(x) ** 2 / _BLOCK_CELLS)):
        signs = np.sign(x[rows, None] - x) * np.sign(y[rows, None] - y)
        np.add.at(matrix, units[rows], np.add.reduceat(signs, starts, axis=1))
    return matrix
