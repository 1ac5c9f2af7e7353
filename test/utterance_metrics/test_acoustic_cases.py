"""Awkward inputs to the measures of the signal itself, through the registry."""

import numpy as np
import pytest
from helpers import RATE, sample_speech

from versa.errors import Refusal
from versa.scorer_shared import all_metrics, load_score_modules, use_score_modules

SPEECH = sample_speech()
SILENCE = np.zeros(len(SPEECH))
SLIVER = SPEECH[RATE : RATE + RATE // 25]
BLIP = np.r_[SLIVER, SILENCE]
PAIRED = ["warpq", "chroma_alignment", "visqol"]
ALONE = ["srmr", "loudness", "clipping", "bandwidth", "distill_mos"]


def row_of(name, pred, gt=SPEECH, rate=RATE):
    if hint := all_metrics()[name].install_hint():
        pytest.skip(f"needs {hint}")
    return use_score_modules(load_score_modules([{"name": name}]), pred, gt, rate)


def reason(name, *signals):
    row = row_of(name, *signals)
    errors = row.pop("errors")
    assert set(row.values()) == {None}
    return errors[name]


@pytest.mark.parametrize("name", PAIRED + ALONE)
def test_silent_prediction(name):
    assert reason(name, SILENCE) == "silent prediction"


@pytest.mark.parametrize("name", PAIRED)
def test_silent_reference(name):
    assert reason(name, SPEECH, SILENCE) == "silent reference"


@pytest.mark.parametrize("name", ["warpq", "visqol"])
def test_reference_with_only_a_blip(name):
    assert "too little speech in the reference" in reason(name, SPEECH, BLIP)


@pytest.mark.parametrize("name", [name for name in PAIRED + ALONE if name != "clipping"])
def test_very_short_clip(name):
    assert "too short: 0.04 s" in reason(name, SLIVER, SLIVER)


@pytest.mark.parametrize("name", [*PAIRED, *ALONE, "vad"])
def test_non_finite_sample(name):
    assert "non-finite samples" in reason(name, np.r_[SPEECH, np.nan])


@pytest.mark.parametrize(
    ("name", "rate", "limit_s"),
    [("warpq", 8000, 120), ("visqol", 8000, 120), ("chroma_alignment", 8000, 960)],
)
def test_long_recording_names_the_limit(name, rate, limit_s):
    long = np.resize(SPEECH, (limit_s + 1) * rate)
    assert f"the limit is {limit_s} s" in reason(name, long, long, rate)


@pytest.mark.parametrize("name", ["srmr", "clipping", "bandwidth"])
def test_two_equal_channels_give_the_mono_values(name):
    mono = row_of(name, SPEECH)
    assert "errors" not in mono
    assert row_of(name, np.column_stack([SPEECH, SPEECH])).items() >= mono.items()


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"name": "srmr", "min_cf": 0}, "min_cf must be above 0"),
        ({"name": "warpq", "fmax": 8000}, "fmax must be"),
        ({"name": "chroma_alignment", "feature_types": ["sftf"]}, "Did you mean 'stft'"),
        ({"name": "chroma_alignment", "chroma_kwargs": {"n_fft": 512}}, "chroma_cqt takes no"),
        ({"name": "chroma_alignment", "chroma_kwargs": {"hop_length": "512"}}, "whole number"),
        ({"name": "bandwidth", "range_db": -50}, "range_db must be above 0"),
    ],
)
def test_a_bad_option_is_refused_before_scoring(entry, complaint):
    with pytest.raises(Refusal, match=complaint):
        load_score_modules([entry])
