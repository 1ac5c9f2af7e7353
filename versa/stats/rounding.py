"""Deciding whether two scores differ only by rounding, as they may between two processors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from versa.stats.intervals import Floats

# About a hundred of float32's steps, since a network's rounding errors add up.
_FLOAT32_NOISE = 1e-5
_FLOAT64_NOISE = 1e-12


class Tolerance(NamedTuple):
    """Two scores are equal within `relative` times the larger, or within `absolute`."""

    relative: float = _FLOAT64_NOISE
    absolute: float = 0.0

    @classmethod
    def of(cls, systems: Iterable[Floats], least: float = 0.0) -> "Tolerance":
        """Derive the tolerance from the systems' numerators and denominators. Counts are exact.

        A score near 0, such as 0 dB, is as noisy as a typical one, so a median sets the scale.
        The smallest median is used, or a diverged system would hide the others' differences.
        """
        scored = [terms[terms[:, 1] > 0] for terms in systems]
        if not any((terms % 1).any() for terms in scored):
            return cls()
        medians = (np.median(np.abs(each[:, 0] / each[:, 1])) for each in scored if len(each))
        return cls(_FLOAT32_NOISE, max(_FLOAT32_NOISE * float(min(medians)), least))

    def equal(self, one: Any, other: Any) -> Any:
        """Whether two numbers, or the elements of two arrays, are equal within the tolerance."""
        size = np.maximum(np.abs(one), np.abs(other))
        return np.abs(one - other) <= np.maximum(self.relative * size, self.absolute)

    def ahead(self, one: Any, other: Any) -> Any:
        return (one > other) & ~self.equal(one, other)

    def levelled(self, sample: Floats) -> Floats:
        """The paired sample, with scores that differ only by rounding made exactly equal."""
        first, weight, second, other_weight = sample.T
        divisor = np.where(weight == 0, 1, weight)
        is_tie = (weight == other_weight) & self.equal(first / divisor, second / divisor)
        return np.column_stack([first, weight, np.where(is_tie, first, second), other_weight])
