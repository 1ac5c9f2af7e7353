"""Harvest, CheapTrick and FastDTW give what pyworld and fastdtw give."""

import numpy as np
import pytest
import soxr
from helpers import RATE
from pair_helpers import loud_excerpt
from scipy import signal

from tools.checks.world_agreement import pyworld
from versa.dsp.kernels import low_pass
from versa.dsp.kernels.cheaptrick import log_envelopes
from versa.dsp.kernels.fast_dtw import fastdtw_path
from versa.dsp.kernels.harvest import harvest

SPEECH = 32767 * loud_excerpt(0.4)
SIGNALS = {
    "speech": SPEECH,
    # Here WORLD's two tones near the Nyquist frequency decide where the zero crossings lie.
    "speech that fades": SPEECH * np.geomspace(1, 1e-4, len(SPEECH)),
    "digital silence around speech": np.r_[np.zeros(1500), SPEECH[:3000], np.zeros(1500)],
    "noise": np.random.default_rng(0).normal(0, 1000, 4000).cumsum(),
    "tone": np.round(1e4 * np.sin(2 * np.pi * 220 * np.arange(4000) / RATE)),
    "zeros": np.zeros(800),
    "five samples": SPEECH[:5],
}


@pytest.fixture
def peer():
    try:
        return pyworld()
    except ModuleNotFoundError as error:
        pytest.skip(str(error))


def assert_like_worlds(peer, samples, rate, floor_hz=40, ceiling_hz=800):
    expected, times_s = peer.harvest(samples, rate, floor_hz, ceiling_hz, 1.0)
    np.testing.assert_allclose(harvest(samples, rate, floor_hz, ceiling_hz), expected, 1e-7)
    frames = expected[::5].copy(), times_s[::5].copy()
    envelopes = peer.cheaptrick(samples, *frames, rate, fft_size=1024)
    assert np.abs(log_envelopes(samples, rate, *frames, 1024) - np.log(envelopes)).mean() < 1e-3
    return expected


@pytest.mark.parametrize("name", SIGNALS)
def test_any_signal_is_analysed_as_world_does(peer, name):
    assert_like_worlds(peer, SIGNALS[name], RATE)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_any_rate_is_analysed_as_world_does(peer, rate):
    assert assert_like_worlds(peer, soxr.resample(SPEECH, RATE, rate), rate).any()


@pytest.mark.parametrize("limits_hz", [(71, 400), (80, 24000), (100, 101)])
def test_any_range_of_pitch_is_searched_as_world_does(peer, limits_hz):
    assert_like_worlds(peer, SPEECH, RATE, *limits_hz)


def test_the_low_pass_filters_are_scipys():
    np.testing.assert_allclose(low_pass.chebyshev(0.2, 0.05), signal.cheby1(3, 0.05, 0.2))
    np.testing.assert_allclose(low_pass.butterworth(0.06)[:, :3], signal.butter(2, 0.06))


@pytest.mark.parametrize("lengths", [(1, 1), (2, 9), (9, 2), (3, 3), (40, 7), (37, 64), (51, 51)])
@pytest.mark.parametrize("levels", [2, 10**6])
def test_warping_takes_fastdtws_path_even_in_a_tie(lengths, levels):
    fastdtw = pytest.importorskip("fastdtw.fastdtw").fastdtw
    rng = np.random.default_rng(0)
    first, second = (rng.integers(0, levels, (length, 2)) for length in lengths)
    assert [*zip(*fastdtw_path(first, second), strict=True)] == fastdtw(first, second, dist=2)[1]
