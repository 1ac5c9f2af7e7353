"""Distances between embeddings. Sets of them are read in blocks and never held whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]
Indices = NDArray[np.int64]

SMALLEST_DRAW = 500

_SEED = 1234
_ROWS_PER_BLOCK = 4096
_DRAW_SIZES = 25
_SUBSETS = 100
_SUBSET_SIZE = 1000


class Rows(Protocol):
    """A matrix, or any object that can be indexed by rows like one."""

    def __len__(self) -> int: ...

    def __getitem__(self, indices: Indices, /) -> NDArray[np.floating]: ...


@dataclass(frozen=True)
class Gaussian:
    """A mean, and a `root` such that the covariance is `root @ root.T`."""

    mean: Matrix
    root: Matrix

    @classmethod
    def of(cls, rows: Rows, draws: Iterable[Indices] | None = None) -> "Gaussian":
        """Fit a Gaussian to two or more rows: all of them, or those that `draws` indexes."""
        # Centre on a point near the data, to avoid cancellation when the rows are far from zero.
        origin = rows[np.arange(1)][0].astype(np.float64)
        count, total, products = 0, np.zeros_like(origin), np.zeros((len(origin), len(origin)))
        for indices in _blocks(len(rows)) if draws is None else draws:
            block = rows[indices] - origin
            count += len(block)
            total += block.sum(axis=0)
            products += block.T @ block
        variances, axes = np.linalg.eigh((products - np.outer(total, total) / count) / (count - 1))
        # Drop eigenvalues that are only rounding error, since the square root would magnify them.
        real = variances > abs(variances[-1]) * len(variances) * np.finfo(np.float64).eps
        return cls(origin + total / count, axes[:, real] * np.sqrt(variances[real]))


def frechet_distance(first: Gaussian, second: Gaussian) -> float:
    """|m1 - m2|^2 + tr(C1 + C2 - 2 (C1 C2)^(1/2)); real and at least 0 at any rank.

    >>> narrow, wide = np.array([[-1.0], [0], [1]]), np.array([[1.0], [4], [7]])
    >>> frechet_distance(Gaussian.of(narrow), Gaussian.of(wide))  # 4^2 + (3 - 1)^2
    20.0
    """
    # tr((C1 C2)^(1/2)) is the sum of these singular values.
    shared = np.linalg.svd(first.root.T @ second.root, compute_uv=False).sum()
    spread = np.square(first.root).sum() + np.square(second.root).sum()
    distance = np.square(first.mean - second.mean).sum() + spread - 2 * shared
    return float(distance) if distance > 1e-12 * spread else 0.0


def extrapolated_frechet_distance(rows: Rows, baseline: Gaussian) -> tuple[float, float | None]:
    """FAD-infinity (Gui et al. 2024): the intercept and R^2 of a line through distances by 1/n.

    The n rows are drawn with replacement, at up to 25 sizes from `SMALLEST_DRAW` to all. The
    intercept may be negative. R^2 is None if the distances are all equal.
    """
    generator = np.random.default_rng(_SEED)
    sizes = np.unique(np.linspace(SMALLEST_DRAW, len(rows), _DRAW_SIZES).astype(int))
    distances = np.empty(len(sizes))
    for step, size in enumerate(sizes):
        draws = (generator.integers(len(rows), size=len(block)) for block in _blocks(size))
        distances[step] = frechet_distance(Gaussian.of(rows, draws), baseline)
    if not np.ptp(distances):
        return float(distances[0]), None
    intercept = np.polyfit(1 / sizes, distances, deg=1)[1]
    return float(intercept), float(np.corrcoef(1 / sizes, distances)[0, 1] ** 2)


def kernel_distance(first: Rows, second: Rows) -> tuple[float, float]:
    """The mean and standard deviation of `squared_mmd` over 100 pairs of subsets.

    A subset has 1000 rows, or half of the smaller set if that has no more than 1000.
    """
    generator = np.random.default_rng(_SEED)
    fewest = min(len(first), len(second))
    size = _SUBSET_SIZE if fewest > _SUBSET_SIZE else fewest // 2

    def subset(rows: Rows) -> Matrix:
        return rows[generator.choice(len(rows), size, replace=False)].astype(np.float64)

    estimates = [squared_mmd(subset(first), subset(second)) for _ in range(_SUBSETS)]
    return float(np.mean(estimates)), float(np.std(estimates))


def squared_mmd(first: Matrix, second: Matrix) -> float:
    """The unbiased estimate, which may be negative, with the kernel (x.y / dimensions + 1)^3."""

    def kernel(x: Matrix, y: Matrix) -> Matrix:
        base = x @ y.T / x.shape[1] + 1
        return base * base * base

    def within(x: Matrix) -> float:
        pairs = kernel(x, x)
        return (pairs.sum() - pairs.trace()) / (len(x) * (len(x) - 1))

    return float(within(first) + within(second) - 2 * kernel(first, second).mean())


def _blocks(count: int) -> Iterator[Indices]:
    for start in range(0, count, _ROWS_PER_BLOCK):
        yield np.arange(start, min(start + _ROWS_PER_BLOCK, count))


def cosine(first: ArrayLike, second: ArrayLike) -> float:
    """The cosine of two vectors, which rounding never takes outside -1 to 1.

    >>> cosine([3, 4], [4, 3])
    0.96
    """
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1))
