import numpy as np
import pytest
from helpers import RATE, sample_speech
from pair_helpers import (
    assert_close,
    coded_pair,
    loud_excerpt,
    toolkit_cases,
    with_noise,
    with_notes,
)
from scipy.signal import lfilter

from versa.dsp.periodicity import aperiodicity
from versa.errors import CannotScore, Refusal
from versa.io.audio import Clip
from versa.models.pitch import world
from versa.scorer_shared import load_score_modules
from versa.sequence_metrics.mcd_f0 import _warp, mcd_f0


def vowel(f0_hz, duration_s=0.6):
    """Harmonics with a slight vibrato."""
    time = np.arange(round(duration_s * RATE)) / RATE
    phase = 2 * np.pi * f0_hz * (time + 0.001 * np.sin(2 * np.pi * 3 * time))
    return 0.1 * sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 20))


def test_equals_the_public_toolkit(data, toolkit_conventions):
    for pred, gt, expected in toolkit_cases(data):
        assert_close(mcd_f0(pred, gt, RATE, 40, 800), expected, ("mcd", "f0rmse", "f0corr"))


def test_dtw_equals_its_peers():
    # From pyworld 0.3.5, pysptk 1.0.1 and fastdtw 0.3.4, put together as the public toolkit does.
    expected = {"mcd": 13.409944, "f0rmse": 25.642298, "f0corr": 0.790519}
    scores = mcd_f0(sample_speech("library", "pred"), sample_speech("library"), RATE, dtw=True)
    assert_close(scores, expected, expected)


@pytest.mark.parametrize("length", [1, 2, 3, 7, 64, 101])
def test_warping_undoes_repeated_frames(length):
    rng = np.random.default_rng(length)
    frames = np.cumsum(rng.uniform(0.5, 1, (length, 3)), axis=0)
    repeated = np.repeat(np.arange(length), rng.integers(1, 4, length))
    pred, gt = {"mel_cepstra": frames}, {"mel_cepstra": frames[repeated]}
    rows, columns = _warp(pred, gt, np.ones(length, bool), np.ones(len(repeated), bool))
    assert (rows.tolist(), columns.tolist()) == (repeated.tolist(), list(range(len(repeated))))


@pytest.mark.parametrize("dtw", [False, True])
def test_identical_signals_have_no_error(dtw):
    speech = loud_excerpt(0.6)
    scores = mcd_f0(speech, speech, RATE, dtw=dtw)
    assert scores == pytest.approx(dict.fromkeys(scores, 0) | {"f0corr": 1})


def test_a_gain_counts_only_with_c0():
    # By hand: halving the amplitude moves c0 by ln 2, which is 10 sqrt(2) log10(2) dB.
    speech = loud_excerpt(0.6)
    scores = mcd_f0(speech / 2, speech, RATE)
    assert scores["mcd"] == pytest.approx(10 * np.sqrt(2) * np.log10(2), abs=1e-3)
    assert scores["mcd_no_c0"] == pytest.approx(0, abs=1e-3)
    assert mcd_f0(speech / 2, speech, RATE, dtw=True)["mcd_no_c0"] == pytest.approx(0, abs=1e-3)


def test_a_semitone_is_a_hundred_cents():
    scores = mcd_f0(vowel(200 * 2 ** (1 / 12)), vowel(200), RATE)
    assert scores["f0rmse_cents"] == pytest.approx(100, abs=5)
    assert scores["f0rmse_voiced"] == pytest.approx(11.9, abs=0.6)


def test_lost_voicing_is_no_pitch_error():
    gt = vowel(200, 1)
    pred = gt * (np.arange(RATE) < RATE // 2)
    scores = mcd_f0(pred, gt, RATE)
    assert scores["voicing_error"] == pytest.approx(0.5, abs=0.05)
    assert scores["f0rmse"] == scores["f0rmse_voiced"] < 10
    espnets, notes = with_notes(mcd_f0, pred, gt, RATE, all_frames=True)
    assert espnets["f0rmse"] == pytest.approx(200 * np.sqrt(0.5), rel=0.05)
    # Speech that has become digital silence is an error under either convention.
    assert ("digital silence" in notes, espnets["mcd"]) == (True, scores["mcd"])


def test_faint_noise_leaves_the_pitch_as_it_is():
    gt = sample_speech("library")
    scores = mcd_f0(with_noise(gt, 50), gt, RATE)
    assert (scores["f0corr"] > 0.99, scores["f0rmse"] < 10) == (True, True)
    assert mcd_f0(with_noise(gt, 50), gt, RATE, all_frames=True)["f0corr"] < 0.9


def test_a_pause_that_is_gated_to_zero_is_no_distortion():
    speech, hiss = loud_excerpt(1), np.random.default_rng(0).normal(0, 1e-4, RATE)
    pred, gt = np.r_[speech, 0 * hiss], np.r_[speech, hiss]
    assert mcd_f0(pred, gt, RATE)["mcd"] < 1
    assert mcd_f0(pred, gt, RATE, all_frames=True)["mcd"] > 10


@pytest.mark.parametrize("dtw", [False, True])
def test_without_voiced_frames_the_distortion_is_still_given(dtw):
    hiss = np.diff(np.random.default_rng(0).normal(0, 0.01, 3000), n=3)
    with pytest.raises(CannotScore, match="no voiced frames in the prediction") as failure:
        mcd_f0(hiss, vowel(200, 0.19), RATE, dtw=dtw)
    assert failure.value.partial["mcd"] > 0
    assert "f0corr" not in failure.value.partial


@pytest.mark.parametrize("level", [1e-4, 0.05])
def test_pitch_that_is_tracked_in_hiss_has_no_score(level):
    speech = loud_excerpt(1)
    hiss = lfilter([level], [1, -0.9], np.random.default_rng(0).normal(size=len(speech)))
    with pytest.raises(CannotScore, match="in the prediction: the pitch") as failure:
        mcd_f0(hiss, speech, RATE)
    assert set(failure.value.partial) == {"mcd", "mcd_no_c0"}
    assert "only noise" in with_notes(mcd_f0, hiss, speech, RATE, all_frames=True)[1]
    assert "noise" not in with_notes(mcd_f0, 0.01 * speech + hiss * 1e-5 / level, speech, RATE)[1]


def test_unequal_lengths_point_to_dtw_or_are_noted():
    with pytest.raises(CannotScore, match=r"length mismatch.*dtw: true"):
        mcd_f0(vowel(200, 0.77), vowel(200), RATE)
    assert "common length" in with_notes(mcd_f0, vowel(200, 0.7), vowel(200), RATE)[1]


def test_systems_share_the_analysis_of_a_reference(monkeypatch):
    analysed, analyse = [], world.World._analyse
    monkeypatch.setattr(
        world.World, "_analyse", lambda self, clip: analysed.append(clip) or analyse(self, clip)
    )
    mcd_f0(vowel(210, 0.29), vowel(200, 0.3), RATE)
    mcd_f0(vowel(220, 0.31), vowel(200, 0.3), RATE, dtw=True)
    assert len(analysed) == 3


def test_a_long_clip_in_pieces_agrees_with_the_whole(monkeypatch):
    clip = Clip.of(coded_pair()[1][: 2 * RATE], RATE)
    model = world.World(70, 400, 5, 1024, 39, 0.466)
    (whole,) = model.compute([clip])
    for name, value in {
        "WHOLE_CLIP_LIMIT_S": 1,
        "_PIECE_S": 1,
        "_ENVELOPE_BLOCK_FRAMES": 90,
    }.items():
        monkeypatch.setattr(world, name, value)
    (pieces,) = model.compute([clip])
    assert np.mean(np.abs(pieces["f0_hz"] - whole["f0_hz"]) < 0.5) > 0.97
    assert np.median(np.abs(pieces["mel_cepstra"] - whole["mel_cepstra"])) < 1e-3


@pytest.mark.parametrize(
    ("options", "rate", "named"),
    [
        ({"f0min": 0, "f0max": 24000}, RATE, "f0min"),
        ({"f0min": 500, "f0max": 100}, RATE, "f0min"),
        ({"mcep_fftl": 1000}, RATE, "mcep_fftl"),
        ({"mcep_shift": 0}, RATE, "mcep_shift"),
        ({}, 192000, "mcep_fftl"),
        ({}, 16, "sample rate"),
    ],
)
def test_settings_that_cannot_be_analysed_are_named(options, rate, named):
    with pytest.raises(ValueError, match=named):
        mcd_f0(vowel(200, 1), vowel(200, 1), rate, **options)


def test_a_recipe_with_such_a_setting_is_refused():
    with pytest.raises(Refusal, match="f0min"):
        load_score_modules([{"name": "mcd_f0", "f0min": 900}])


def test_a_negative_pitch_is_no_voiced_frame():
    # Harvest gives some when `f0max` is the Nyquist frequency, as in ESPnet's codec recipe.
    assert aperiodicity(vowel(200, 0.3), RATE, np.array([-20.0, 0, 200]), 0.1) < 0.1
