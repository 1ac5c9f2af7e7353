import shutil

import numpy as np
import pytest
import torch
from helpers import RATE, SAMPLE, sample_speech
from stand_ins.wavlm_ecapa import save_checkpoint, save_pretrained_wavlm

import versa
from versa.utterance_metrics.speaker import speaker_metric, speaker_model_setup

# From other code, for the stand-in's tensors and the bakery clip: UniSpeech's ECAPA_TDNN class on
# s3prl 0.4.18's WavLM upstream. Seven repeats reach past the last relative-position bucket.
UNISPEECH = {
    1: [-0.06805, -0.02624, -0.05751, 0.17805, 0.39443, 0.3647, -0.45303, 0.68253],
    7: [-0.0265, -0.03471, 0.06544, 0.17589, 0.38554, 0.37509, -0.45635, 0.68211],
}
# The same class on the pretrained stand-in, with the raw waveform and the last state normed.
BENCHMARK = [-0.02815, 0.05692, 0.13084, 0.17877, 0.42535, 0.45491, -0.36203, 0.65419]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("sv") / "wavlm-large.pt")


@pytest.fixture(scope="module")
def wavlm(tmp_path_factory):
    return save_pretrained_wavlm(tmp_path_factory.mktemp("wavlm"))


@pytest.mark.parametrize("repeats", UNISPEECH)
def test_embedding_is_unispeechs(checkpoint, repeats):
    embedding = speaker_model_setup(checkpoint)(np.tile(sample_speech(), repeats), RATE)
    assert embedding == pytest.approx(UNISPEECH[repeats], abs=3e-5)


def test_its_bare_name_is_found_in_the_models_folder(checkpoint, tmp_path, monkeypatch):
    (tmp_path / "my models/sv").mkdir(parents=True)
    file = shutil.copy(checkpoint, tmp_path / "my models/sv/wavlm_large_finetune.pth")
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "my models"))
    model = speaker_model_setup("wavlm_large_finetune.pth")
    assert model(sample_speech(), RATE) == pytest.approx(UNISPEECH[1], abs=3e-5)
    assert model.identity() == speaker_model_setup(str(file)).identity()
    assert model.identity() == speaker_model_setup(variant="unispeech").identity()


def test_benchmark_form_takes_only_the_head_from_a_folder(checkpoint, wavlm, tmp_path):
    tensors = torch.load(checkpoint)["model"]
    head = {name: x for name, x in tensors.items() if not name.startswith("feature_extract.")}
    torch.save({"model": head}, tmp_path / "wavlm-large.pt")
    for tag in (checkpoint, str(tmp_path)):
        model = speaker_model_setup(tag, variant="speech_edit_bench", wavlm_tag=wavlm)
        assert model(sample_speech(), RATE) == pytest.approx(BENCHMARK, abs=3e-5)
    with pytest.raises(versa.ModelUnavailable, match="not a WavLM-large checkpoint"):
        speaker_model_setup(str(tmp_path), variant="unispeech")(sample_speech(), RATE)


def test_recipe_scores_both_forms_apart(checkpoint, wavlm):
    entry = {"name": "speaker", "model_tag": checkpoint}
    recipe = [
        entry,
        entry | {"prefix": "bench", "variant": "speech_edit_bench", "wavlm_tag": wavlm},
    ]
    pred, gt = SAMPLE / "gt" / "bakery.flac", SAMPLE / "gt" / "storm.flac"
    (row,), summary = versa.score(recipe, pred=pred, gt=gt, num_workers=0)
    direct = speaker_metric(
        speaker_model_setup(checkpoint), sample_speech(), sample_speech("storm"), RATE
    )
    assert row["spk_similarity"] == pytest.approx(direct["spk_similarity"])
    assert row["bench_spk_similarity"] != pytest.approx(row["spk_similarity"])
    (signed,) = summary["metrics"]["bench_spk_similarity"]["signature"]["models"]
    assert signed["wavlm"]["revision"].startswith("sha256:")


def test_wrong_files_are_named(checkpoint, tmp_path):
    torch.save({"cfg": {}, "model": {"mask_emb": torch.zeros(1)}}, tmp_path / "WavLM-Large.pt")
    with pytest.raises(versa.ModelUnavailable, match="no speaker head"):
        speaker_model_setup(str(tmp_path / "WavLM-Large.pt"))(sample_speech(), RATE)
    shallow = save_pretrained_wavlm(tmp_path / "base", layers=2)
    model = speaker_model_setup(checkpoint, variant="speech_edit_bench", wavlm_tag=shallow)
    with pytest.raises(versa.ModelUnavailable, match=r"needs \(layers, width\) \(3, 32\)"):
        model(sample_speech(), RATE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "unispeech"}, "microsoft/UniSpeech"),
        ({"model_tag": "wavlm_large_finetune.pth"}, "a folder that VERSA_MODELS names"),
        ({"model_tag": "gone/wavlm_large_finetune.pth"}, "does not exist"),
        ({"wavlm_tag": "folder"}, "only with `variant: speech_edit_bench`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(versa.Refusal, match=message):
        speaker_model_setup(**options)
