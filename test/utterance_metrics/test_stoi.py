import numpy as np
import pystoi
import pytest
from helpers import RATE, sample_speech
from pair_helpers import assert_close, coded_pair, loud_excerpt, published_case, toolkit_cases

from versa.errors import CannotScore
from versa.io.resampling import resample
from versa.utterance_metrics.stoi import estoi_metric, stoi_metric


def both(pred, gt, rate=RATE):
    return stoi_metric(pred, gt, rate) | estoi_metric(pred, gt, rate)


def test_equals_the_public_toolkit(data, toolkit_conventions):
    for pred, gt, expected in toolkit_cases(data):
        assert_close(both(pred, gt), expected)


def test_equals_the_authors_matlab_score(data):
    pred, gt, scores = published_case(data, "pysepm_noisy")
    assert_close(stoi_metric(pred, gt, RATE), scores)


@pytest.mark.parametrize("rate", [8000, 10000, 22050, 44100, 48000])
def test_equals_pystoi_at_any_rate(rate):
    pred, gt = (resample(x, RATE, rate) for x in coded_pair())
    scores = both(pred, gt, rate)
    peer = {"stoi": pystoi.stoi(gt, pred, rate), "estoi": pystoi.stoi(gt, pred, rate, True)}
    assert scores == pytest.approx(peer, abs=1e-9)
    if rate > RATE:
        assert scores == pytest.approx(both(*coded_pair()), abs=0.01)


def test_extended_is_estoi():
    assert stoi_metric(*coded_pair(), RATE, extended=True) == estoi_metric(*coded_pair(), RATE)


def test_identical_signals_give_one_and_silence_zero():
    speech = sample_speech()
    dither = np.random.default_rng(0).integers(-1, 2, len(speech)) / 32768
    assert both(speech, speech) == pytest.approx({"stoi": 1, "estoi": 1})
    assert both(0 * speech, speech) == both(dither, speech) == {"stoi": 0, "estoi": 0}


def test_peaks_over_one_change_nothing():
    pred, gt = coded_pair()
    assert both(4 * pred, 4 * gt) == pytest.approx(both(pred, gt))


def test_it_needs_just_over_four_tenths_of_a_second():
    short, enough = loud_excerpt(0.35), loud_excerpt(0.42)
    with pytest.raises(CannotScore, match=r"too short: 0\.35 s, 0\.41 s needed"):
        stoi_metric(short, short, RATE)
    assert stoi_metric(enough, enough, RATE) == pytest.approx({"stoi": 1})
