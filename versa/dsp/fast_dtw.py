"""FastDTW with radius 1 (Salvador and Chan 2007): time and memory grow linearly with length.

It searches only around the path of the half-length sequences, and so can miss the best path.
Published mel-cepstral distortions rest on it, which is why exact DTW is not used.
"""

import math

import numpy as np
from numpy.typing import NDArray

from versa.io.audio import Samples

Indices = NDArray[np.intp]

_RADIUS = 1
_DIAGONAL, _DOWN, _ACROSS = range(3)


def warping_path(first: Samples, second: Samples) -> tuple[Indices, Indices]:
    """The matched rows of two non-empty sequences of vectors, by Euclidean distance.

    >>> warping_path(np.array([[0.0], [1], [2]]), np.array([[0.0], [1], [1], [2]]))
    (array([0, 1, 1, 2]), array([0, 1, 2, 3]))
    """
    rows = np.arange(len(first))
    if min(len(first), len(second)) < _RADIUS + 2:
        return _best_path(first, second, np.zeros_like(rows), np.full_like(rows, len(second)))
    coarse_rows, coarse_columns = warping_path(_halved(first), _halved(second))
    earliest = np.searchsorted(coarse_rows, rows // 2 - _RADIUS, side="left")
    latest = np.searchsorted(coarse_rows, rows // 2 + _RADIUS, side="right") - 1
    starts = np.maximum(2 * (coarse_columns[earliest] - _RADIUS), 0)
    stops = np.minimum(2 * (coarse_columns[latest] + _RADIUS + 1), len(second))
    return _best_path(first, second, starts, stops)


def _halved(sequence: Samples) -> Samples:
    return (sequence[:-1:2] + sequence[1::2]) / 2


def _best_path(
    first: Samples, second: Samples, starts: Indices, stops: Indices
) -> tuple[Indices, Indices]:
    """The cheapest path on which row `i` stays within columns `starts[i]` to `stops[i]`."""
    steps = []
    above = {-1: 0.0}
    for vector, start, stop in zip(first, starts.tolist(), stops.tolist(), strict=True):
        differences = second[start:stop] - vector
        distances = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        totals, row_steps, total = {}, bytearray(), math.inf
        for column, distance in enumerate(distances.tolist(), start):
            total, step = min(
                (above.get(column - 1, math.inf), _DIAGONAL),
                (above.get(column, math.inf), _DOWN),
                (total, _ACROSS),
            )
            totals[column] = total = total + distance
            row_steps.append(step)
        steps.append(row_steps)
        above = totals
    path = []
    row, column = len(first) - 1, len(second) - 1
    while row >= 0:
        path.append((row, column))
        step = steps[row][column - starts[row]]
        row, column = row - (step != _ACROSS), column - (step != _DOWN)
    rows, columns = np.array(path[::-1]).T
    return rows, columns
