import numpy as np
import pytest
from helpers import RATE, sample_speech
from pair_helpers import coded_pair, toolkit_cases, with_noise

from versa.scorer_shared import load_score_modules, use_score_modules
from versa.utterance_metrics.log_wmse import log_wmse, log_wmse_metric


def score(pred, gt, rate=RATE, **options):
    return log_wmse_metric(pred, gt, rate, **options)["log_wmse"]


def test_equals_the_public_toolkit_when_given_its_mistakes(data, toolkit_conventions):
    # It takes the audio for 44.1 kHz, scores one such second, and flips the sign.
    for *pair, expected in toolkit_cases(data):
        second = [np.pad(x, (0, 44100))[:44100] for x in pair]
        assert -score(*second, 44100) == pytest.approx(expected["log_wmse"], abs=1e-3)


def test_equals_the_authors_package():
    # From log-wmse-audio-quality 0.2.0 and, without the filter, torch-log-wmse 0.3.1.
    assert score(*coded_pair()) == pytest.approx(9.810896, rel=1e-3)
    assert score(*coded_pair(), bypass_filter=True) == pytest.approx(10.479892, rel=1e-3)


def test_a_tenth_of_the_input_against_silence():
    # By hand: -4 ln(0.1 ** 2). The shapes are those of the public toolkit's tensors.
    noise = np.random.default_rng(0).normal(0, 0.1, (1, 1, RATE))
    scores = log_wmse(noise, 0.1 * noise[None], 0 * noise[None], RATE)
    assert scores["log_wmse"] == pytest.approx(18.4207, abs=1e-3)


def test_the_whole_clip_counts():
    gt = np.tile(sample_speech(), 2)
    pred = np.r_[gt[:70000], with_noise(gt[70000:], 0)]
    assert score(gt, gt) == pytest.approx(-4 * np.log(1e-8))
    assert score(pred, gt) < 10


def test_the_public_toolkits_options_are_accepted_and_change_nothing():
    options = {"audio_length": 1.0, "sample_rate": 44100, "return_as_loss": True}
    modules = load_score_modules([{"name": "log-wmse", "bypass_filter": None, **options}])
    row = use_score_modules(modules, *coded_pair(), RATE)
    assert row["log_wmse"] == score(*coded_pair())
    assert "return_as_loss has no effect" in row["notes"]["log_wmse"]
