"""Two systems on the same units: the difference, its interval and a randomisation test.

A sample has a row for each unit (a clip, or a speaker's clips summed) and four columns: the
baseline's numerator and denominator, then the other system's. Both results come from sums over
subsets of the units. Swapping the two systems on a subset gives the test. The difference within
a subset gives Hartigan's (1969) interval: with equal denominators, the shifts that the test would
not reject. Unlike bootstrap percentiles, it keeps its coverage for few and unequal units.
"""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from versa.stats.intervals import (
    SEED,
    Floats,
    count_margin,
    pooled_value,
    student_margin,
    wilson_interval,
)

ALPHA = 0.05
MAX_EXACT_UNITS = 16

_MIN_DRAWS, _MAX_DRAWS = 10_240, 102_400
_WORTH_MORE_DRAWS = 0.005
# Subsets are summed in blocks of this size, which fit in the processor's cache.
_TILE_UNITS, _TILE_DRAWS = 512, 512
_SUM_CELLS = 2**25
# Outliers are at most 25% of the differing units, and hold 90% of the squared differences.
_OUTLIER_SHARE, _OUTLIER_SQUARES = 0.25, 0.9
# Units that hold this share of the squared differences are outliers, however few units differ.
_DWARFING_SQUARES = 0.97


class Difference(NamedTuple):
    """The other system's value minus the baseline's; all None if either has no value."""

    delta: float | None = None
    ci95: list[float] | None = None
    p: float | None = None


def paired_differences(samples: Sequence[Floats], draws: int = _MIN_DRAWS) -> list[Difference]:
    """Each sample's difference, interval and p-value, independent of the other samples.

    Args:
        draws: How many random subsets a p-value gets if it is small enough to need them.

    >>> gain = np.column_stack([np.zeros(6), np.ones(6), np.arange(1, 7), np.ones(6)])
    >>> paired_differences([gain])
    [Difference(delta=3.5, ci95=[1.0, 6.0], p=0.03125)]
    """
    results = [Difference()] * len(samples)
    deltas = [difference(sample) for sample in samples]
    usable = {index: samples[index] for index, delta in enumerate(deltas) if delta is not None}
    exact = set()
    for index, sums in _sums_of(usable, _MIN_DRAWS):
        sample = samples[index]
        ends, differing = _interval(sample, sums), _differing(sample)
        if ends and (margin := count_margin(sample)):
            delta = deltas[index] or 0
            ends = [min(ends[0], delta - margin), max(ends[1], delta + margin)]
        # Swapping a tied unit changes nothing, so only the other units need to be swapped.
        if len(differing) <= MAX_EXACT_UNITS:
            exact.add(index)
            sums = _subset_sums(_columns(differing), _MIN_DRAWS)
        results[index] = Difference(deltas[index], ends, _p_value(sample, sums, index in exact))
    if draws > _MIN_DRAWS:
        small = [i for i, found in enumerate(results) if (found.p or 1) < _WORTH_MORE_DRAWS]
        finer = {i: _p_bound(samples[i]) for i in small if i not in exact}
        # Skip the extra draws if the bound shows that none would reach the difference.
        drawn = {index: samples[index] for index, bound in finer.items() if bound > 1 / draws}
        for index, sums in _sums_of(drawn, draws, only_p=True):
            finer[index] = _p_value(samples[index], sums, is_exact=False)
        for index, p in finer.items():
            results[index] = results[index]._replace(p=p)
    return results


def _sums_of(
    samples: Mapping[int, Floats], draws: int, only_p: bool = False
) -> Iterator[tuple[int, Floats]]:
    """For each sample, the sums of its columns over each subset of the units."""
    columns = {index: _columns(sample) for index, sample in samples.items()}
    if only_p:  # With equal denominators, a swap moves the numerators alone.
        columns = {index: own[:1] if len(own) == 2 else own for index, own in columns.items()}
    for batch in _batches(columns, draws):
        # Most denominator columns are identical, so each distinct column is summed once.
        distinct: dict[bytes, int] = {}
        rows = [
            [distinct.setdefault(column.tobytes(), len(distinct)) for column in columns[index]]
            for index in batch
        ]
        stacked = np.zeros((len(distinct), max(len(samples[index]) for index in batch)))
        for row, column in zip(stacked, map(np.frombuffer, distinct), strict=True):
            row[: len(column)] = column
        # Use float32 for the extra draws: it halves the time, and `_p_value` allows for its error.
        sums = _subset_sums(stacked.astype(np.float32) if only_p else stacked, draws)
        yield from ((index, sums[own]) for index, own in zip(batch, rows, strict=True))


def _p_bound(sample: Floats) -> float:
    """Hoeffding's bound on the exact p-value; 1 if the systems' denominators differ."""
    gain, _, *rest = _columns(sample)
    if rest or not gain.any():
        return 1.0
    return max(2 * math.exp(-(gain.sum() ** 2) / (2 * gain @ gain)), sys.float_info.min)


def difference(sample: Floats) -> float | None:
    baseline, other = pooled_value(sample[:, :2]), pooled_value(sample[:, 2:])
    return None if baseline is None or other is None else other - baseline


def _differing(sample: Floats) -> Floats:
    return sample[(sample[:, :2] != sample[:, 2:]).any(axis=1)]


def units_behind(sample: Floats) -> int:
    """How many units cause a difference: all that differ, or only the outliers that dominate.

    >>> gains = np.array([0, 0, 1, -1, 1, -1, 1, 1, 50, 60])
    >>> sample = np.column_stack([np.zeros(10), np.ones(10), gains, np.ones(10)])
    >>> units_behind(sample[:8]), units_behind(sample)
    (6, 2)
    """
    differing = _differing(sample)
    if not (len(differing) and (delta := difference(sample))):
        return len(differing)
    gain, denominator_gain = (differing[:, 2:] - differing[:, :2]).T
    moves = np.sign(delta) * (gain - (pooled_value(sample) or 0) * denominator_gain)
    squares = np.sort(moves[moves > 0] ** 2)[::-1].cumsum()
    for share, most in (
        (_OUTLIER_SQUARES, _OUTLIER_SHARE * len(moves)),
        (_DWARFING_SQUARES, len(moves)),
    ):
        outliers = 1 + int(np.searchsorted(squares, share * (moves @ moves)))
        if outliers <= min(len(squares), most):
            return outliers
    return len(moves)


def newcombe_interval(first: Floats, second: Floats) -> list[float]:
    """Newcombe's (1998) method 10, for the second pass rate minus the first on the same items.

    >>> [round(end, 4) for end in newcombe_interval(np.zeros(6), np.zeros(6))]
    [-0.3903, 0.3903]
    """
    count, passes = len(first), [float(first.sum()), float(second.sum())]
    excess = count * float(first @ second) - math.prod(passes)
    if excess > 0:
        excess = max(0, excess - count / 2)
    phi = excess and excess / math.sqrt(math.prod(each * (count - each) for each in passes))
    (old_below, old_above), (new_below, new_above) = (
        [abs(end - each / count) for end in wilson_interval(each, count) or ()] for each in passes
    )
    below, above = (
        math.sqrt(a**2 - 2 * phi * a * b + b**2)
        for a, b in ((new_below, old_above), (new_above, old_below))
    )
    delta = (passes[1] - passes[0]) / count
    return [max(-1.0, delta - below), min(1.0, delta + above)]


def least_units(comparisons: int) -> int:
    """The fewest units that allow a significant result among this many comparisons.

    >>> [least_units(comparisons) for comparisons in (1, 20, 180)]
    [6, 10, 13]
    """
    draws, comparisons = draws_for(comparisons), max(1, comparisons)
    return next(n for n in itertools.count(1) if comparisons * smallest_p(n, draws) < ALPHA)


def draws_for(comparisons: int) -> int:
    """Enough random subsets that a p-value can still be small after Holm's correction."""
    return min(_MAX_DRAWS, _MIN_DRAWS * max(1, math.ceil(50 * comparisons / _MIN_DRAWS)))


def smallest_p(units: int, draws: int) -> float:
    """The smallest possible p-value, reached by a system that wins on every unit."""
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


def _batches(columns: Mapping[int, Floats], draws: int) -> Iterator[list[int]]:
    """Group samples that can share their subsets, in batches small enough to bound memory."""
    alike: dict[int, list[int]] = {}
    for index, own in columns.items():
        alike.setdefault(min(own.shape[1], MAX_EXACT_UNITS + 1), []).append(index)
    for length, indices in alike.items():
        widest = max(len(columns[index]) for index in indices)
        size = max(1, _SUM_CELLS // (widest * (draws if length > MAX_EXACT_UNITS else 2**length)))
        yield from (indices[start : start + size] for start in range(0, len(indices), size))


def _columns(sample: Floats) -> Floats:
    """The numerator's change and the denominator; more columns if the denominators differ."""
    numerator, denominator = sample[:, :2].T
    gain, denominator_gain = (sample[:, 2:] - sample[:, :2]).T
    rest = [denominator_gain, numerator] if denominator_gain.any() else []
    return np.array([gain, denominator, *rest], np.float64)


def _subset_sums(columns: Floats, draws: int) -> Floats:
    """Each column's sum over every subset of the units, or over seeded random subsets."""
    units = columns.shape[1]
    if units <= MAX_EXACT_UNITS:
        return columns @ (np.arange(2**units) >> np.arange(units)[:, None] & 1).astype(np.float64)
    # Draw unit by unit, so that a sample's subsets do not depend on the other samples.
    bits, sums = np.random.PCG64(SEED), np.zeros((len(columns), draws), columns.dtype)
    for start in range(0, units, _TILE_UNITS):
        part = np.ascontiguousarray(columns[:, start : start + _TILE_UNITS])
        words = bits.random_raw((part.shape[1], draws // 64)).astype("<u8", copy=False)
        for first in range(0, draws, _TILE_DRAWS):
            members = np.unpackbits(words.view(np.uint8)[:, first // 8 :][:, : _TILE_DRAWS // 8], 1)
            sums[:, first : first + _TILE_DRAWS] += part @ members.astype(part.dtype)
    return sums


@np.errstate(divide="ignore", invalid="ignore")
def _p_value(sample: Floats, sums: Floats, is_exact: bool) -> float:
    """The two-sided p-value: the share of swaps that give at least as large a difference."""
    numerator, denominator, other_numerator, other_denominator = sample.sum(axis=0)
    is_rough, sums = sums.dtype == np.float32, sums.astype(np.float64, copy=False)
    gain, denominator_gain = sums[0], sums[2] if len(sums) > 2 else 0
    swapped = (other_numerator - gain) / (other_denominator - denominator_gain)
    swapped -= (numerator + gain) / (denominator + denominator_gain)
    observed = abs(other_numerator / other_denominator - numerator / denominator)
    # A tie must not be lost to rounding, and an undefined swap counts against significance.
    rounding = 1e-12 * np.abs(sample[:, ::2]).sum() / min(denominator, other_denominator)
    rounding += 1e-4 * observed * is_rough
    as_large = len(swapped) - int(np.count_nonzero(np.abs(swapped) < observed - rounding))
    if is_exact:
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
    """Student's interval, for five units or fewer: they have too few subsets for 95% coverage."""
    rest = sample.sum(axis=0) - sample
    without_one = rest[:, 2] / rest[:, 3] - rest[:, 0] / rest[:, 1]
    if not np.isfinite(without_one).all():
        return None
    delta = difference(sample) or 0
    margin = student_margin(without_one - delta, sample[:, 1] + sample[:, 3])
    # A few counts are often equal by chance, so zero variance must not give zero width.
    if margin < 1e-11 * abs(delta) and count_margin(sample):
        return None
    return [float(delta - margin), float(delta + margin)]
