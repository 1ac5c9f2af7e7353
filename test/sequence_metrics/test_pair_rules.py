"""What all the metrics that compare a pair do with delays, unequal lengths and lack of sound."""

import numpy as np
import pytest
from helpers import RATE, sample_speech
from pair_helpers import coded_pair, delayed, loud_excerpt

from versa.dsp.delay import find_delay
from versa.scorer_shared import all_metrics, load_score_modules, use_score_modules

# Each sample-aligned metric, with a key that stands for it.
ALIGNED = {
    "stoi": "stoi",
    "estoi": "estoi",
    "signal_metric": "si_snr",
    "pysepm": "pysepm_fwsegsnr",
    "log_wmse": "log_wmse",
    "lsd": "lsd",
    "mr_stft": "mr_stft",
    "mcd_f0": "mcd",
}
PRED, GT = (x[4000:20000] for x in coded_pair())


def outcome(name, pred, gt, **options):
    """The value, the reason for a null, and the note."""
    if hint := all_metrics()[name].install_hint():
        pytest.skip(f"needs {hint}")
    row = use_score_modules(load_score_modules([{"name": name, **options}]), pred, gt, RATE)
    remarks = (row.get(part, {}).get(name, "") for part in ("errors", "notes"))
    return row[(ALIGNED | {"delay": "delay_ms"}).get(name, name)], *remarks


@pytest.mark.parametrize("name", ALIGNED)
def test_ten_milliseconds_are_cut_without_remark(name):
    common = outcome(name, PRED[:-160], GT[:-160])[0]
    assert outcome(name, PRED[:-160], GT) == (pytest.approx(common, rel=0.01), "", "")


@pytest.mark.parametrize("name", ALIGNED)
def test_a_larger_cut_is_noted(name):
    value, _, note = outcome(name, np.pad(PRED, (0, 1280)), GT)
    assert value is not None
    assert "1.08 s and the reference 1.00 s; scored on the common length" in note


@pytest.mark.parametrize("name", ALIGNED)
@pytest.mark.parametrize("half", [GT[:8000], GT[8000:]], ids=["first", "second"])
@pytest.mark.parametrize("compensate", [False, True])
def test_half_of_the_reference_is_null(name, half, compensate):
    value, reason, _ = outcome(name, half, GT, compensate_delay=compensate)
    assert value is None
    assert "length mismatch" in reason


def test_the_tolerance_does_not_grow_with_a_long_clip():
    gt = np.tile(sample_speech(), 4)
    assert "0.25 s is tolerated" in outcome("stoi", gt[:-4800], gt)[1]


@pytest.mark.parametrize("name", ALIGNED)
def test_a_delay_is_removed_unless_it_is_to_be_kept(name):
    late = np.pad(PRED, (800, 0))
    undelayed = outcome(name, PRED, GT)[0]
    value, _, note = outcome(name, late, GT, compensate_delay=False)
    assert value != pytest.approx(undelayed, rel=0.1)
    assert "50 ms late" in note
    assert "compensate_delay" in note
    compensated = outcome(name, late, GT)
    assert compensated == (undelayed, "", "delay compensated: the prediction was 50 ms late")


@pytest.mark.parametrize("count", [-300, 300])
def test_compensation_restores_a_shifted_copy(count):
    assert outcome("signal_metric", delayed(GT, count), GT, compensate_delay=True)[0] == 100


def test_a_compensated_delay_may_exceed_the_length_tolerance():
    gt = sample_speech()
    late = np.pad(gt, (8000, 0))
    assert outcome("stoi", late, gt, compensate_delay=True)[0] == pytest.approx(1)


def test_unlike_clips_are_not_shifted():
    other = sample_speech("ferry")[: len(GT)]
    row = use_score_modules(load_score_modules(["stoi"]), other, GT, RATE)
    assert row == {"stoi": outcome("stoi", other, GT, compensate_delay=False)[0], "delay_ms": None}


@pytest.mark.parametrize("name", ["pesq", "signal_metric", "mcd_f0", "pysepm", "log_wmse", "delay"])
def test_a_silent_prediction_is_null(name):
    assert outcome(name, 0 * GT, GT) == (None, "silent prediction", "")


@pytest.mark.parametrize("name", ["pesq", "stoi", "estoi"])
@pytest.mark.parametrize("gain", [0, 1], ids=["zeros", "50 ms"])
def test_a_reference_with_too_little_speech_is_null(name, gain):
    value, reason, _ = outcome(name, PRED, gain * np.pad(loud_excerpt(0.05), 7600))
    assert value is None
    assert "too little speech in the reference" in reason


@pytest.mark.parametrize("name", ["pesq", "stoi", "estoi", "pysepm"])
def test_a_tenth_of_a_second_is_too_short(name):
    value, reason, _ = outcome(name, loud_excerpt(0.1), loud_excerpt(0.1))
    assert value is None
    assert "too short" in reason


SPEECH = sample_speech()
NOISE = np.random.default_rng(0).normal(0, 0.1, 4 * RATE)


@pytest.mark.parametrize("name", [*ALIGNED, "pesq", "visqol", "zimtohrli", "warpq"])
@pytest.mark.parametrize(
    "pred",
    [np.r_[SPEECH, NOISE], np.r_[SPEECH, NOISE[:10000]], np.r_[NOISE[:12000], SPEECH]],
    ids=["long tail", "short tail", "head"],
)
def test_noise_beside_a_perfect_output_is_not_passed_over(name, pred):
    if hint := all_metrics()[name].install_hint():
        pytest.skip(f"needs {hint}")
    row = use_score_modules(load_score_modules([name]), pred, SPEECH, RATE)
    assert "length mismatch" in row["errors"][name]


@pytest.mark.parametrize("name", ["pesq", "visqol"])
def test_silence_beside_an_output_is_no_mismatch(name):
    assert outcome(name, np.pad(SPEECH, 2 * RATE), SPEECH)[0] > 4.4


def test_a_delay_does_not_hide_the_words_that_it_pushes_out():
    assert (
        "reference's sound has no counterpart" in outcome("stoi", delayed(SPEECH, 12000), SPEECH)[1]
    )
    assert outcome("stoi", np.pad(SPEECH, (12000, 0)), SPEECH)[0] == pytest.approx(1)
    assert outcome("stoi", SPEECH, np.pad(SPEECH, (12000, 0)))[0] == pytest.approx(1)


def test_one_search_serves_every_metric_and_the_row_gives_the_delay(monkeypatch):
    searches = []
    monkeypatch.setattr(
        "versa.models.alignment.find_delay", lambda *pair: searches.append(1) or find_delay(*pair)
    )
    modules = load_score_modules(["stoi", "signal_metric", "delay", "lsd", "mcd_f0"])
    row = use_score_modules(modules, delayed(SPEECH, 320), SPEECH, RATE)
    assert (row["delay_ms"], row["si_snr"], row["lsd"], len(searches)) == (20, 100, 0, 1)
