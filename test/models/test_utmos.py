"""UTMOS on a small random checkpoint. No trained weights are needed."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import RATE, sample_speech
from stand_ins import utmos as stand_in
from stand_ins.tensors import layer, save_tensors

import versa
from versa.io.cache import file_digest
from versa.io.resampling import resample
from versa.models.quality.utmos import CHECKPOINT
from versa.models.weights.sources import known_sources
from versa.notes import collect_notes

SPEECH = sample_speech()
# From SpeechMOS 1.2.0's network, narrowed to the stand-in's sizes and given its tensors, for the
# first samples of SPEECH played at a rate. It pads an odd number of frames, as in the first case.
SPEECHMOS = {(16000, 16000): 2.318530, (30001, 24000): 2.670396, (30001, 44100): 2.687872}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return versa.utmos_setup(**stand_in.options(tmp_path_factory.mktemp("utmos")))


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A folder in which the stand-in passes for the published file, where torch hub leaves it."""
    file = tmp_path / "checkpoints" / CHECKPOINT
    file.parent.mkdir()
    save_tensors(stand_in.shapes(), file)
    sources = known_sources()
    monkeypatch.setitem(sources, CHECKPOINT, replace(sources[CHECKPOINT], sha256=file_digest(file)))
    monkeypatch.delenv("VERSA_MODELS", raising=False)
    return str(tmp_path)


@pytest.mark.parametrize(("length", "rate"), SPEECHMOS)
def test_score_is_that_of_speechmos(model, length, rate):
    expected = pytest.approx(SPEECHMOS[length, rate], abs=1e-5)
    assert versa.utmos_metric(model, SPEECH[:length], rate) == {"utmos": expected}


@pytest.mark.parametrize("consent", [{}, {"trust_remote_code": True}])
def test_pseudo_mos_gives_the_same_with_or_without_consent(published, consent):
    setup = versa.pseudo_mos_setup(["utmos"], {"utmos": {"fs": 16000}}, published, **consent)
    scores = versa.pseudo_mos_metric(SPEECH[:30001], 24000, *setup)
    assert scores == {"utmos": pytest.approx(SPEECHMOS[30001, 24000], abs=1e-5)}


def test_narrow_band_audio_is_noted(model):
    with collect_notes() as notes:
        versa.utmos_metric(model, SPEECH[:8000], 8000)
    assert notes == ["the prediction is at 8000 Hz, below the model's 16000 Hz"]


def test_a_recipe_can_choose_the_toolkits_resampler(model):
    recipe = [{"name": "utmos", "model_path": str(model.weights.path), "resampler": "soxr"}]
    (row,), _ = versa.score(recipe, pred=SPEECH[:30001], fs=24000, no_cache=True, num_workers=0)
    by_soxr = versa.utmos_metric(model, resample(SPEECH[:30001], 24000, RATE, "soxr"), RATE)
    assert row["utmos"] == pytest.approx(by_soxr["utmos"], abs=1e-6)
    assert row["utmos"] != pytest.approx(SPEECHMOS[30001, 24000], abs=1e-4)


def test_long_clip_is_scored_in_pieces_and_silent_ones_are_left_out(model):
    # The first cut falls just after 30 s, in the silence, so the rest is not heard.
    start = np.concatenate([SPEECH, np.zeros(30 * RATE - len(SPEECH))])
    with collect_notes() as notes:
        scores = versa.utmos_metric(model, np.pad(start, (0, 31 * RATE)), RATE)
    assert scores == pytest.approx(versa.utmos_metric(model, start, RATE), abs=0.01)
    assert notes == ["UTMOS scored these 61 s in pieces of at most a minute"]


@pytest.mark.parametrize(
    ("added", "removed", "message"),
    [
        ({}, "judge_emb", "holds no UTMOS head"),
        ({}, "blstm.bias_hh_l0_reverse", "bias_hh_l0_reverse"),
        ({}, "wav2vec2.encoder.layers.1.fc2.bias", "holds no wav2vec 2.0, as it lacks"),
        (layer("projection.4", 1, 1), "", "another architecture, as it has 4.bias"),
        (layer("wav2vec2.feature_extractor.conv_layers.1.2.1", 8), "", "not wav2vec 2.0 base"),
    ],
)
def test_another_networks_checkpoint_is_refused(tmp_path, added, removed, message):
    shapes = {name: shape for name, shape in stand_in.shapes().items() if name != removed}
    model = versa.utmos_setup(save_tensors(shapes | added, tmp_path / "other.pt"))
    with pytest.raises(versa.ModelUnavailable, match=message):
        versa.utmos_metric(model, SPEECH, RATE)


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"judge_emb": MakesFolder()}, tmp_path / "code.pt")
    with pytest.raises(versa.ModelUnavailable, match="it holds code"):
        versa.utmos_metric(versa.utmos_setup(str(tmp_path / "code.pt")), SPEECH, RATE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("utmosv2", "nearest metric is 'utmos'"),
        ("singmos_pro", "from GitHub; the nearest metric is 'sheet_ssqa'"),
        ("aecmos", "a metric of its own"),
        ("plcmoss", "Did you mean 'plcmos'"),
        ("x", "Choose from dnsmos"),
    ],
)
def test_other_predictors_are_refused_with_the_nearest(name, message):
    recipe = [{"name": "pseudo_mos", "predictor_types": ["utmos", name]}]
    with pytest.raises(versa.Refusal, match=message):
        versa.score(recipe, pred=SPEECH, fs=RATE)
