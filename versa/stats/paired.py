"""Two systems on the same units: the difference, its interval and a randomisation test.

A sample has a row for each unit (a clip, or a speaker's clips summed) and four columns: the
baseline's numerator and denominator, then the other system's. Both results come from sums over
subsets of the units. Swapping the two systems on a subset gives the test. The difference within
a subset gives Hartigan's (1969) interval: with equal denominators, the shifts that the test would
not reject. Unlike bootstrap percentiles, it keeps its coverage for few and unequal units.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from versa.stats.intervals import SEED, Floats, pooled_value

ALPHA = 0.05
MAX_EXACT_UNITS = 16

_MIN_DRAWS, _MAX_DRAWS = 10_240, 102_400
_WORTH_MORE_DRAWS = 0.005
_BLOCK_CELLS = 2**22
_SUM_CELLS = 2**25


class Difference(NamedTuple):
    """The other system's value minus the baseline's; all None if either has no value."""

    delta: float | None = None
    ci95: list[float] | None = None
    p: float | None = None


def paired_differences(samples: Sequence[Floats], draws: int = _MIN_DRAWS) -> list[Difference]:
    """Each sample's result, which does not depend on the others'.

    Args:
        draws: How many random subsets a p-value gets if it is small enough to need them.

    >>> gain = np.column_stack([np.zeros(6), np.ones(6), np.arange(1, 7), np.ones(6)])
    >>> paired_differences([gain])
    [Difference(delta=3.5, ci95=[1.0, 6.0], p=0.03125)]
    """
    results = [Difference()] * len(samples)
    for index, sums in _sums_of(samples, _MIN_DRAWS):
        sample = samples[index]
        results[index] = Difference(
            difference(sample), _interval(sample, sums), _p_value(sample, sums)
        )
    if draws > _MIN_DRAWS:
        small = [i for i, found in enumerate(results) if (found.p or 1) < _WORTH_MORE_DRAWS]
        finer = {i: _p_bound(samples[i]) for i in small if len(samples[i]) > MAX_EXACT_UNITS}
        # A difference that no draw would reach needs none.
        drawn = [index for index, bound in finer.items() if bound > 1 / draws]
        for at, sums in _sums_of([samples[index] for index in drawn], draws, only_p=True):
            finer[drawn[at]] = _p_value(samples[drawn[at]], sums)
        for index, p in finer.items():
            results[index] = results[index]._replace(p=p)
    return results


def _sums_of(
    samples: Sequence[Floats], draws: int, only_p: bool = False
) -> Iterator[tuple[int, Floats]]:
    """The subsets' sums of each sample that has a difference."""
    usable = {i: len(sample) for i, sample in enumerate(samples) if difference(sample) is not None}
    for batch in _batches(usable, draws):
        columns = [_columns(samples[index]) for index in batch]
        # With equal denominators, a swap moves the numerators alone.
        columns = [own[:1] if only_p and len(own) == 2 else own for own in columns]
        edges = np.cumsum([0, *map(len, columns)])
        stacked = np.zeros((edges[-1], max(len(samples[index]) for index in batch)))
        for own, edge in zip(columns, edges, strict=False):
            stacked[edge : edge + len(own), : own.shape[1]] = own
        yield from zip(batch, np.split(_subset_sums(stacked, draws), edges[1:-1]), strict=True)


def _p_bound(sample: Floats) -> float:
    """Hoeffding's bound on the exact p-value; 1 where a swap moves the denominators too."""
    gain, _, *rest = _columns(sample)
    if rest or not gain.any():
        return 1.0
    return max(2 * math.exp(-(gain.sum() ** 2) / (2 * gain @ gain)), sys.float_info.min)


def difference(sample: Floats) -> float | None:
    baseline, other = pooled_value(sample[:, :2]), pooled_value(sample[:, 2:])
    return None if baseline is None or other is None else other - baseline


def draws_for(comparisons: int) -> int:
    """Enough random subsets that a p-value can still be small after Holm's correction."""
    return min(_MAX_DRAWS, _MIN_DRAWS * max(1, math.ceil(50 * comparisons / _MIN_DRAWS)))


def smallest_p(units: int, draws: int) -> float:
    """What even a system that wins on every unit cannot go below."""
    if units <= MAX_EXACT_UNITS:
        return 2.0 ** (1 - units)
    bound = 2 * math.exp(-units / 2) if draws > _MIN_DRAWS else 1.0
    return max(2.0 ** (1 - units), min(bound, 1 / (draws + 1)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, in the given order.

    >>> holm([0.25, 0.0625, 0.125])
    [0.25, 0.1875, 0.25]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted.tolist()


def _batches(lengths: dict[int, int], draws: int) -> Iterator[list[int]]:
    """Samples that can share their subsets, few enough at a time for their sums to stay small."""
    alike: dict[int, list[int]] = {}
    for index, length in lengths.items():
        alike.setdefault(min(length, MAX_EXACT_UNITS + 1), []).append(index)
    for length, indices in alike.items():
        size = max(1, _SUM_CELLS // (4 * (draws if length > MAX_EXACT_UNITS else 2**length)))
        yield from (indices[start : start + size] for start in range(0, len(indices), size))


def _columns(sample: Floats) -> Floats:
    """The numerator's gain and the denominator; if that moves, also its gain and the numerator."""
    numerator, denominator = sample[:, :2].T
    gain, denominator_gain = (sample[:, 2:] - sample[:, :2]).T
    rest = [denominator_gain, numerator] if denominator_gain.any() else []
    return np.array([gain, denominator, *rest])


def _subset_sums(columns: Floats, draws: int) -> Floats:
    """Each column's sum over every subset of the units, or over seeded random subsets."""
    units = columns.shape[1]
    if units <= MAX_EXACT_UNITS:
        return columns @ (np.arange(2**units) >> np.arange(units)[:, None] & 1).astype(np.float64)
    # Drawn unit by unit, so that a shorter sample gets the same subsets in any company.
    bits, sums = np.random.PCG64(SEED), np.zeros((len(columns), draws))
    block = max(1, _BLOCK_CELLS // draws)
    for start in range(0, units, block):
        part = columns[:, start : start + block]
        words = bits.random_raw((part.shape[1], draws // 64)).astype("<u8")
        sums += part @ np.unpackbits(words.view(np.uint8), axis=1).astype(np.float64)
    return sums


@np.errstate(divide="ignore", invalid="ignore")
def _p_value(sample: Floats, sums: Floats) -> float:
    """The share of swaps that leave a difference at least as large, either way."""
    numerator, denominator, other_numerator, other_denominator = sample.sum(axis=0)
    gain, denominator_gain = sums[0], sums[2] if len(sums) > 2 else 0
    swapped = (other_numerator - gain) / (other_denominator - denominator_gain)
    swapped -= (numerator + gain) / (denominator + denominator_gain)
    observed = abs(other_numerator / other_denominator - numerator / denominator)
    # A tie must not be lost to rounding, and an undefined swap counts against significance.
    rounding = 1e-12 * np.abs(sample[:, ::2]).sum() / min(denominator, other_denominator)
    as_large = len(swapped) - int(np.count_nonzero(np.abs(swapped) < observed - rounding))
    if len(sample) <= MAX_EXACT_UNITS:
        return as_large / len(swapped)
    return (as_large + 1) / (len(swapped) + 1)


@np.errstate(divide="ignore", invalid="ignore")
def _interval(sample: Floats, sums: Floats) -> list[float] | None:
    if len(sums) == 2:
        within = sums[0] / sums[1]
    else:
        gain, denominator, denominator_gain, numerator = sums
        within = (numerator + gain) / (denominator + denominator_gain) - numerator / denominator
    within = within[np.isfinite(within)]
    rank = int((len(within) + 1) * ALPHA / 2)
    if not rank:
        return _jackknife_interval(sample)
    ends = [rank - 1, len(within) - rank]
    return np.partition(within, ends)[ends].tolist()


def _jackknife_interval(sample: Floats) -> list[float] | None:
    """Student's interval, for five units or fewer: their subsets are too few to hold 95%."""
    rest = sample.sum(axis=0) - sample
    without_one = rest[:, 2] / rest[:, 3] - rest[:, 0] / rest[:, 1]
    if not np.isfinite(without_one).all():
        return None
    units, delta, weight = len(sample), difference(sample), sample[:, 1] + sample[:, 3]
    error = math.sqrt((units - 1) / units * np.sum((without_one - delta) ** 2))
    # Counts are equal by chance too often for, say, three lost passes to show that none vary.
    if error < 1e-12 * abs(delta or 0) and not (sample % 1).any():
        return None
    # Unequal units count as fewer (Kish's effective size).
    freedom = max(1, weight.sum() ** 2 / (weight @ weight) - 1)
    margin = stdtrit(freedom, 1 - ALPHA / 2) * error
    return [float(delta - margin), float(delta + margin)]
