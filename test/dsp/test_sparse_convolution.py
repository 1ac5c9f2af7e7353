"""The expected values are PyTorch's."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn import functional

from versa.dsp.kernels.sparse_convolution import ConvolutionStack


@pytest.mark.parametrize(
    ("channels", "pool", "height", "columns"),
    [((1, 128, 64, 32), 2, 21, 9), ((32, 32), 2, 8, 2), ((5, 32, 64), 1, 7, 1), ((1, 32), 1, 1, 4)],
)
def test_any_run_of_rows_matches_dense_convolutions(monkeypatch, channels, pool, height, columns):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr("versa.dsp.kernels.sparse_convolution._LEAST_ROWS_A_THREAD", 2)
    generator = np.random.default_rng(0)

    def random(*shape):
        return generator.normal(size=shape).astype(np.float32)

    layers = [(random(b, a, 3, 3) / a, random(b)) for a, b in pairwise(channels)]
    maps = random(height, columns, channels[0]) * (random(height, columns, 1) > -0.5)
    dense = torch.tensor(maps).permute(2, 0, 1)
    for layer in layers:
        dense = functional.conv2d(dense, *map(torch.tensor, layer), padding=1).relu()
    expected = functional.max_pool2d(dense, pool).permute(1, 2, 0).numpy()
    stack = ConvolutionStack(layers, pool)
    for first in range(len(expected)):
        for stop in range(first, len(expected) + 1):
            found = stack.rows(maps, first, stop)
            np.testing.assert_allclose(found, expected[first:stop], atol=1e-5, rtol=1e-5)
