import numpy as np
import pytest
from helpers import RATE
from pair_helpers import coded_pair
from scipy.signal import stft

from versa.sequence_metrics.spectral_distance import lsd_metric, mr_stft_metric


def both(pred, gt):
    return lsd_metric(pred, gt, RATE) | mr_stft_metric(pred, gt, RATE)


def test_a_gain_by_hand():
    noise = np.random.default_rng(0).normal(0, 0.1, RATE)
    assert both(noise, noise) == {"lsd": 0, "mr_stft": 0}
    expected = {"lsd": 20 * np.log10(2), "mr_stft": 0.5 + np.log(2)}
    assert both(noise / 2, noise) == pytest.approx(expected, abs=1e-3)


def test_mr_stft_equals_auraloss():
    # From MultiResolutionSTFTLoss() in auraloss 0.4.0.
    assert both(*coded_pair())["mr_stft"] == pytest.approx(0.878835, abs=1e-4)


def test_lsd_equals_the_formula_on_scipys_spectrogram():
    pair = coded_pair()
    spectra = stft(pair, nperseg=743, noverlap=743 - 160, boundary="even", padded=False)[2]
    difference_db = 20 * np.log10(np.abs(spectra[0] / spectra[1]))
    expected = np.sqrt(np.mean(difference_db**2, axis=0)).mean()
    assert both(*pair)["lsd"] == pytest.approx(expected, rel=0.01)


def test_a_silent_prediction_is_far_but_finite():
    pred, gt = coded_pair()
    silent, coded = both(0 * pred, gt), both(pred, gt)
    assert all(3 * coded[key] < silent[key] < 100 for key in coded)
