"""Compiled inner loops of dynamic time warping, which need far less memory than librosa's.

Import this module where it is used: numba is slow to load.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from versa.io.audio import Samples

BOTH, ROW, COLUMN = 0, 1, 2


@njit(cache=True)
def extend_paths(costs: Samples, totals: Samples, lengths: NDArray[np.int64]) -> NDArray[np.int8]:
    """Carry the cheapest paths down through further rows of costs, and give each cell's step.

    `totals` and `lengths` describe the row above, after one border cell, and are updated in place.
    Ties go to the diagonal, and then to a step down a row.
    """
    steps = np.empty(costs.shape, np.int8)
    for row in range(costs.shape[0]):
        corner_total, corner_length = totals[0], lengths[0]
        totals[0] = np.inf
        for column in range(costs.shape[1]):
            total, length, step = corner_total, corner_length, BOTH
            corner_total, corner_length = totals[column + 1], lengths[column + 1]
            if corner_total < total:
                total, length, step = corner_total, corner_length, ROW
            if totals[column] < total:
                total, length, step = totals[column], lengths[column], COLUMN
            totals[column + 1] = total + costs[row, column]
            lengths[column + 1] = length + 1
            steps[row, column] = step
    return steps


@njit(cache=True)
def accumulate_subsequence(costs: Samples, steps: NDArray[np.int64]) -> None:
    """Turn costs, in place, into those of the cheapest paths from anywhere in the first row."""
    for row in range(1, costs.shape[0]):
        for column in range(costs.shape[1]):
            cheapest = np.inf
            for step in range(steps.shape[0]):
                from_row, from_column = row - steps[step, 0], column - steps[step, 1]
                if from_row >= 0 and from_column >= 0 and costs[from_row, from_column] < cheapest:
                    cheapest = costs[from_row, from_column]
            costs[row, column] += cheapest
