"""Pairs whose right score follows from how they were made."""

import numpy as np
import pytest
import soundfile
from helpers import RATE, sample_speech
from pair_helpers import delayed, with_noise
from scipy.signal import fftconvolve

import versa
from versa.bin import filter as filter_command
from versa.stats.paired import units_behind

SPEECH = sample_speech("bakery")


def row_of(metrics, pred, gt):
    return versa.score(metrics, pred=[(pred, RATE)], gt=[(gt, RATE)], no_cache=True).rows[0]


def test_a_delay_of_over_a_second_is_removed():
    gt = np.r_[SPEECH, np.zeros(2 * RATE)]
    row = row_of(["stoi"], delayed(gt, round(1.2 * RATE)), gt)
    assert row["delay_ms"] == 1200
    assert row["stoi"] == pytest.approx(1)


def test_a_delay_is_found_in_a_reverberant_hall():
    decay = np.random.default_rng(0).standard_normal(3 * RATE) * np.exp(-np.arange(3 * RATE) / RATE)
    wet = fftconvolve(SPEECH, np.r_[1, 0.04 * decay])[: len(SPEECH)] / 8
    assert row_of(["stoi"], delayed(wet, 800), SPEECH)["delay_ms"] == 50


def test_unrelated_speech_has_no_delay():
    other = sample_speech("library")
    length = min(len(other), len(SPEECH))
    assert row_of(["stoi"], other[:length], SPEECH[:length])["delay_ms"] is None


def test_a_dead_output_channel_is_damage():
    row = row_of(["stoi"], np.c_[SPEECH, 0 * SPEECH], np.c_[SPEECH, SPEECH])
    assert row["stoi"] is None or row["stoi"] < 0.6


def test_faint_noise_in_a_channel_that_the_reference_leaves_empty_is_ignored():
    gt = np.c_[SPEECH, 0 * SPEECH]
    pred = gt + np.random.default_rng(0).standard_normal(gt.shape) * SPEECH.std() / 300
    assert row_of(["stoi"], pred, gt)["stoi"] > 0.99


def test_background_noise_before_a_late_output_is_not_extra_sound():
    pytest.importorskip("pesq")
    pred = with_noise(np.r_[np.zeros(round(0.4 * RATE)), SPEECH], 20)
    assert 1 < row_of(["pesq"], pred, SPEECH)["pesq"] < 4


@pytest.mark.parametrize("key", ["bakery", "library"])
def test_faint_noise_leaves_the_pitch_as_it_is(key):
    gt = with_noise(sample_speech(key), 30, seed=1)
    assert versa.mcd_f0(with_noise(gt, 50), gt, RATE)["f0corr"] > 0.98


@pytest.mark.parametrize(("loops", "small"), [(5, [-1]), (3, [1, -1, 1, -1]), (4, [-1, -1, -1])])
def test_a_few_small_changes_do_not_hide_that_a_drop_rests_on_few_items(loops, small):
    moves = np.r_[np.full(loops, 200), small, np.zeros(100)]
    ones = np.ones(len(moves))
    assert units_behind(np.column_stack([ones, 10 * ones, ones + moves, 10 * ones])) == loops


def test_filter_notices_swapped_channels(tmp_path, capsys):
    stereo, clip = np.c_[SPEECH, SPEECH[::-1]], tmp_path / "a.wav"
    soundfile.write(clip, stereo, RATE)
    versa.score(["clipping"], pred=clip, output_file=tmp_path / "out.jsonl", no_cache=True)
    arguments = [str(tmp_path / "out.jsonl"), "--keep", "peak_dbfs < 1", "--output"]
    assert filter_command.main([*arguments, str(tmp_path / "kept.jsonl")]) == 0
    soundfile.write(clip, stereo[:, ::-1], RATE)
    assert filter_command.main([*arguments, str(tmp_path / "again.jsonl")]) == 2
    assert "no longer the clip" in capsys.readouterr().err
