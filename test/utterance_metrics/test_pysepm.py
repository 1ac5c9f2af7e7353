import numpy as np
import pytest
from helpers import RATE
from pair_helpers import (
    assert_close,
    coded_pair,
    loud_excerpt,
    published_case,
    toolkit_cases,
    with_noise,
    with_notes,
)

from versa.errors import CannotScore, Refusal
from versa.io.resampling import resample
from versa.scorer_shared import load_score_modules
from versa.utterance_metrics.pysepm import pysepm_metric

pytest.importorskip("pesq")

PERFECT = {
    **dict.fromkeys(("llr", "wss", "cd"), 0),
    **dict.fromkeys(("c_sig", "c_bak", "c_ovl"), 5),
    **dict.fromkeys(("csii_high", "csii_mid", "csii_low", "ncm"), 1),
    "fwsegsnr": 35,
}


def test_equals_the_public_toolkit(data, toolkit_conventions):
    for pred, gt, expected in toolkit_cases(data):
        assert_close(pysepm_metric(pred, gt, RATE), expected)


def test_equals_loizous_matlab_scores(data):
    pred, gt, scores = published_case(data, "pysepm_noisy")
    names = {"fwsnrseg": "fwsegsnr", "cepstrum_distance": "cd"}
    names |= {"csig": "c_sig", "cbak": "c_bak", "covl": "c_ovl"}
    expected = {f"pysepm_{names.get(name, name)}": score for name, score in scores.items()}
    assert_close(pysepm_metric(pred, gt, RATE), expected)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_identical_signals_are_perfect(rate):
    speech = resample(coded_pair()[1], RATE, rate)
    scores, notes = with_notes(pysepm_metric, speech, speech, rate)
    assert_close(scores, {f"pysepm_{name}": score for name, score in PERFECT.items()})
    assert ("narrow-band" in notes) == (rate == 8000)


def test_digital_silence_in_either_signal_gives_numbers():
    pred, gt = coded_pair()
    pred[8000:16000] = gt[12000:20000] = 0
    assert np.isfinite(list(pysepm_metric(pred, gt, RATE).values())).all()


def test_a_level_that_the_reference_lacks_does_not_apply():
    steady = np.random.default_rng(0).normal(0, 0.1, RATE)
    scores = pysepm_metric(with_noise(steady, 10, seed=1), steady, RATE)
    assert scores["pysepm_csii_low"] is None
    # By hand: a coherence of 10/11 is an SNR of 10 dB, which is 25/30 of the scale.
    assert scores["pysepm_csii_mid"] == pytest.approx(25 / 30, abs=0.03)


def test_only_the_composites_fail_with_pesq():
    gt = np.pad(loud_excerpt(0.05), 8000)
    with pytest.raises(CannotScore, match=r"no composites.*too little speech") as failure:
        pysepm_metric(with_noise(gt, 20), gt, RATE)
    assert len(failure.value.partial) == 8


@pytest.mark.parametrize("option", [{"frame_len": 30}, {"overlap": 75}])
def test_options_in_the_wrong_unit_are_refused(option):
    with pytest.raises(Refusal, match=next(iter(option))):
        load_score_modules([{"name": "pysepm", **option}])


def test_frame_options_move_only_their_measures():
    pair = [x[:RATE] for x in coded_pair()]
    usual, longer = pysepm_metric(*pair, RATE), pysepm_metric(*pair, RATE, 0.05, 0.5)
    moved = {key for key in usual if usual[key] != longer[key]}
    assert moved == {"pysepm_fwsegsnr", "pysepm_llr", "pysepm_wss"}
