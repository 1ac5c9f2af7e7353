import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.metrics.pairwise import polynomial_kernel

from versa.stats.distances import (
    Gaussian,
    extrapolated_frechet_distance,
    frechet_distance,
    kernel_distance,
    squared_mmd,
)


def cloud(seed, count, dimensions=6):
    generator = np.random.default_rng(seed)
    mixing = generator.normal(size=(dimensions, dimensions))
    return generator.normal(size=(count, dimensions)) @ mixing + generator.normal(size=dimensions)


def distance(first, second):
    return frechet_distance(Gaussian.of(first), Gaussian.of(second))


@pytest.mark.parametrize("offset", [0, 1e7])
def test_frechet_distance_agrees_with_scipy_wherever_the_sets_lie(offset):
    first, second = cloud(0, 9000), cloud(1, 300)
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b))
    assert distance(first + offset, second + offset) == pytest.approx(expected.real, rel=1e-8)


@pytest.mark.parametrize("count", [2, 3, 40, 500])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_frechet_distance_at_any_rank(count, scale):
    rows = cloud(count, count, dimensions=64) * scale
    assert distance(rows, rows[::-1]) == 0
    # By hand: a shift adds its squared length, and doubling adds the mean's and the variance.
    assert distance(rows, rows + scale) == pytest.approx(64 * scale**2, rel=1e-9, abs=0)
    doubled = np.sum(rows.mean(0) ** 2) + rows.var(0, ddof=1).sum()
    assert distance(rows, 2 * rows) == pytest.approx(doubled, rel=1e-9, abs=0)


def test_constant_sets():
    ones, threes = np.ones((1200, 4)), np.full((5, 4), 3.0)
    assert distance(ones, threes) == 16
    assert extrapolated_frechet_distance(ones, Gaussian.of(threes)) == (16, None)


def test_extrapolation_finds_the_true_distance():
    # By hand: unit Gaussians that are 0.1 apart in each of 50 dimensions have the distance 0.5.
    rows = np.random.default_rng(0).normal(0.1, size=(20000, 50))
    baseline = Gaussian(np.zeros(50), np.eye(50))
    intercept, r2 = extrapolated_frechet_distance(rows, baseline)
    assert frechet_distance(Gaussian.of(rows[:500]), baseline) > 1.5
    assert intercept == pytest.approx(0.5, abs=0.07)
    assert r2 > 0.95
    assert extrapolated_frechet_distance(rows, baseline) == (intercept, r2)


def test_mmd_agrees_with_scikit_learns_kernel():
    first, second = cloud(0, 30), cloud(1, 20)
    within = sum(polynomial_kernel(x)[~np.eye(len(x), dtype=bool)].mean() for x in (first, second))
    expected = within - 2 * polynomial_kernel(first, second).mean()
    assert squared_mmd(first, second) == pytest.approx(expected)


def test_kernel_distance():
    # By hand: (1 + 1)^3 + (0 + 1)^3 - 2 (0 + 1)^3.
    assert kernel_distance(np.ones((8, 3)), np.zeros((4, 3))) == (7, 0)
    first, second = cloud(0, 200), cloud(1, 200)
    mean, deviation = kernel_distance(first, second)
    assert deviation > 0
    assert mean == pytest.approx(squared_mmd(first, second), abs=0.4 * deviation)
    assert kernel_distance(first, second) == (mean, deviation)
