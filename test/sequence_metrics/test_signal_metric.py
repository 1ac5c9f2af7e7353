import numpy as np
import pytest
from helpers import RATE, sample_speech
from pair_helpers import assert_close, loud_excerpt, toolkit_cases, with_noise

from versa.errors import CannotScore
from versa.io.resampling import resample
from versa.sequence_metrics.signal_metric import signal_metric


def test_equals_the_public_toolkit(data, toolkit_conventions):
    for pred, gt, expected in toolkit_cases(data):
        assert_close(signal_metric(pred, gt), expected)


@pytest.mark.parametrize(
    "signal",
    [sample_speech(), resample(sample_speech(), RATE, 48000), np.sin(0.1 * np.arange(RATE))],
    ids=["speech", "band-limited", "tone"],
)
def test_identical_signals_reach_the_ceiling(signal):
    top = dict.fromkeys(("sdr", "sar", "si_snr", "ci_sdr"), 100)
    assert signal_metric(signal, signal) == top | {"sir": None}


def test_orthogonal_noise_by_hand():
    # A tone a tenth as large, at another frequency, is 20 dB down whatever the overall gain.
    phase = 2 * np.pi * np.arange(RATE) / RATE
    gt = np.sin(100 * phase)
    assert signal_metric(3 * (gt + 0.1 * np.sin(900 * phase)), gt)["si_snr"] == pytest.approx(20)


def test_only_sdr_forgives_an_echo():
    gt = np.pad(np.random.default_rng(0).standard_normal(RATE), (0, 100))
    scores = signal_metric(gt + 0.5 * np.roll(gt, 100), gt)
    assert scores["sdr"] == 100
    assert scores["si_snr"] == pytest.approx(20 * np.log10(2), abs=0.2)


def test_a_tenth_of_a_second_is_enough_but_less_than_the_filter_is_not():
    gt = loud_excerpt(0.1)
    assert 20 < signal_metric(with_noise(gt, 20), gt)["sdr"] < 23
    with pytest.raises(CannotScore, match="too short"):
        signal_metric(gt[:500], gt[:500])
