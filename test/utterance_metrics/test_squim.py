"""The loaders, against torchaudio's own forward pass with random weights."""

import numpy as np
import pytest
import torch
import torchaudio
from helpers import RATE, sample_speech
from stand_ins import squim_no_ref, squim_ref

import versa
from versa.io.resampling import resample
from versa.utterance_metrics.squim import (
    squim_metric,
    squim_metric_no_ref,
    squim_no_ref_setup,
    squim_ref_setup,
)

SPEECH = sample_speech()[RATE // 2 : RATE]


def batch(samples, rate=RATE):
    return torchaudio.functional.resample(torch.tensor(samples[None]).float(), rate, RATE)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """A hub folder with the objective checkpoint where torchaudio keeps it, and that model."""
    folder = tmp_path_factory.mktemp("hub")
    file = folder / "torchaudio/models" / torchaudio.pipelines.SQUIM_OBJECTIVE._path
    file.parent.mkdir(parents=True)
    return folder, file, squim_no_ref.save_objective(file)


def test_objective_scores_with_no_setup(hub, monkeypatch):
    folder, _, network = hub
    monkeypatch.setattr(torch.hub, "_hub_dir", str(folder))
    audio = resample(SPEECH, RATE, 22050)
    with torch.no_grad():
        stoi, pesq, si_sdr = (score.item() for score in network(batch(audio, 22050)))
    expected = {"torch_squim_stoi": stoi, "torch_squim_pesq": pesq, "torch_squim_si_sdr": si_sdr}
    assert squim_metric_no_ref(audio, 22050) == pytest.approx(expected, abs=1e-6)


def test_subjective_score_with_an_unrelated_reference_at_another_rate(tmp_path):
    model = squim_ref_setup(**squim_ref.options(tmp_path))
    clean = resample(sample_speech("storm")[RATE : RATE + 5000], RATE, 24000)
    with torch.no_grad():
        expected = squim_ref.subjective_model()(batch(SPEECH), batch(clean, 24000)).item()
    scores = squim_metric(SPEECH, clean, RATE, 24000, model)
    assert scores == {"torch_squim_mos": pytest.approx(expected, abs=1e-6)}
    with pytest.raises(versa.CannotScore, match="silent reference"):
        squim_metric(SPEECH, np.zeros(RATE), RATE, model=model)


def test_too_short(hub):
    with pytest.raises(versa.CannotScore, match="too short"):
        squim_metric_no_ref(SPEECH[:800], RATE, squim_no_ref_setup(cache_dir=str(hub[0])))


def test_wrong_checkpoints_are_named(tmp_path):
    with pytest.raises(versa.ModelUnavailable, match=r"is not a file\. The usual one is https:"):
        squim_no_ref_setup(str(tmp_path))
    torch.save({"projector.weight": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(versa.ModelUnavailable, match="not the objective SQUIM"):
        squim_metric_no_ref(SPEECH, RATE, squim_no_ref_setup(str(tmp_path / "other.pth")))
