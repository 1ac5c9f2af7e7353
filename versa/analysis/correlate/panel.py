"""How well the listeners agree with each other, which limits any metric's correlation."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from versa.analysis.correlate.rated import RatedClip
from versa.stats.correlation import coefficients
from versa.stats.intervals import SEED, Floats

# Below this reliability, more than half of the variance of the mean ratings is noise.
LEAST_RELIABILITY = 0.5

_SPLITS = 100
# With two votes a clip, both halves rate about half of the clips.
_LEAST_SHARE = 0.25


class HalfPanels(TypedDict):
    """The correlations between the mean ratings of two random halves of the listeners.

    Attributes:
        reliability: Pearson's r between two whole panels, by the Spearman-Brown formula.
        ceiling: The square root of `reliability`: r between the panel and a perfect metric.
    """

    level: str
    pearson: float
    spearman: float
    kendall: float
    reliability: float
    ceiling: float


def half_panels(clips: Sequence[RatedClip]) -> list[HalfPanels]:
    """Split-half correlations by clip and by system, where both halves rated enough of them."""
    votes = [
        (at, v.listener, v.rating) for at, c in enumerate(clips) for v in c.votes if v.listener
    ]
    if not votes:
        return []
    clip_of, names, ratings = map(np.array, zip(*votes, strict=True))
    listener_of = np.unique(names, return_inverse=True)[1]
    system_of = np.unique([clip.system or "" for clip in clips], return_inverse=True)[1]
    generator = np.random.default_rng(SEED)
    found: dict[str, list[list[float]]] = {"clip": [], "system": []}
    for _ in range(_SPLITS):
        half_of = (generator.permutation(listener_of.max() + 1) % 2)[listener_of]
        by_clip = [_means(clip_of[half_of == h], ratings[half_of == h], len(clips)) for h in (0, 1)]
        by_system = [_means(system_of, means, system_of.max() + 1) for means in by_clip]
        for level, (one, other) in (("clip", by_clip), ("system", by_system)):
            both = ~np.isnan(one + other)
            values = coefficients(one[both], other[both])
            if both.mean() >= _LEAST_SHARE and not math.isnan(values[0]):
                found[level].append(values)
    return [_averaged(level, splits) for level, splits in found.items() if splits]


@np.errstate(invalid="ignore")
def _means(group_of: np.ndarray, values: Floats, count: int) -> Floats:
    known = ~np.isnan(values)
    sums = np.bincount(group_of[known], values[known], count)
    return sums / np.bincount(group_of[known], minlength=count)


def _averaged(level: str, splits: Sequence[Sequence[float]]) -> HalfPanels:
    pearson, spearman, kendall = (float(mean) for mean in np.mean(splits, axis=0))
    reliability = 2 * max(0.0, pearson) / (1 + max(0.0, pearson))
    return HalfPanels(
        level=level,
        pearson=pearson,
        spearman=spearman,
        kendall=kendall,
        reliability=reliability,
        ceiling=math.sqrt(reliability),
    )
