import sys
import types

import numpy as np
import pytest
import torch
import transformers
from helpers import RATE, sample_speech
from stand_ins.speechbrain_ecapa import HYPERPARAMS

import versa
from versa.io.resampling import resample
from versa.notes import collect_notes

FIRST, SECOND = sample_speech("bakery"), sample_speech("ferry")


def similarity(model_tag, pred, gt, *rates):
    model = versa.speaker_model_setup(str(model_tag))
    return versa.speaker_metric(model, pred, gt, *(rates or [RATE]))["spk_similarity"]


def assert_same_direction(model_tag, samples, expected):
    embedding = versa.speaker_model_setup(str(model_tag))(samples, RATE)
    np.testing.assert_allclose(embedding, expected / np.linalg.norm(expected), atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "samples", [FIRST, SECOND[:15000], np.concatenate([FIRST, np.zeros(2 * RATE), SECOND]) / 30]
)
def test_resemblyzer_matches_its_own_package(samples, monkeypatch):
    # Its webrtcvad asks the vanished pkg_resources for nothing but a version number.
    distribution = types.SimpleNamespace(version="0")
    stub = types.SimpleNamespace(get_distribution=lambda name: distribution)
    monkeypatch.setitem(sys.modules, "pkg_resources", stub)
    import resemblyzer

    encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
    expected = encoder.embed_utterance(resemblyzer.preprocess_wav(samples))
    assert_same_direction("resemblyzer", samples, expected)


def save_wavlm(folder, model_class, seed=0):
    torch.manual_seed(seed)
    config = transformers.WavLMConfig(
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        tdnn_dim=[16] * 5,
        xvector_output_dim=12,
        use_weighted_layer_sum=True,
    )
    model = model_class(config).eval()
    model.save_pretrained(folder)
    extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    extractor.save_pretrained(folder)
    return model, extractor


def test_xvector_matches_the_architectures_forward_pass(tmp_path):
    model, extractor = save_wavlm(tmp_path, transformers.WavLMForXVector)
    with torch.no_grad():
        expected = model(**extractor(FIRST, sampling_rate=RATE, return_tensors="pt")).embeddings
    assert_same_direction(tmp_path, FIRST, expected[0].numpy())
    assert np.isfinite(similarity(tmp_path, FIRST[3000:][: int(0.42 * RATE)], SECOND))


def test_new_weights_in_the_same_folder_are_another_model(tmp_path):
    identities = []
    for seed in (0, 1):
        save_wavlm(tmp_path, transformers.WavLMForXVector, seed)
        identities.append(versa.speaker_model_setup(str(tmp_path)).identity())
    assert identities[0] != identities[1]
    assert str(tmp_path) not in str(identities)


def test_checkpoint_without_a_speaker_head_is_never_scored_with_a_random_one(tmp_path):
    save_wavlm(tmp_path, transformers.WavLMModel)
    with pytest.raises(versa.ModelUnavailable, match="is a WavLMModel, not a speaker encoder"):
        similarity(tmp_path, FIRST, SECOND)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace("WavLMModel", "WavLMForXVector"))
    with pytest.raises(versa.ModelUnavailable, match=r"lacks \d+ tensors"):
        similarity(tmp_path, FIRST, SECOND)


@pytest.mark.usefixtures("speechbrain_tidied")
def test_ecapa_matches_speechbrains_own_classifier_without_running_its_yaml(tmp_path):
    from hyperpyyaml import load_hyperpyyaml
    from speechbrain.inference.classifiers import EncoderClassifier

    torch.manual_seed(0)
    parts = load_hyperpyyaml(HYPERPARAMS)
    peer = EncoderClassifier({**parts["modules"], "classifier": torch.nn.Identity()}, parts)
    expected = peer.encode_batch(torch.tensor(FIRST)[None]).flatten().numpy()
    torch.save(parts["embedding_model"].state_dict(), tmp_path / "embedding_model.ckpt")
    side_effect = f"extra: !apply:os.mkdir ['{tmp_path / 'ran'}']\n"
    (tmp_path / "hyperparams.yaml").write_text(HYPERPARAMS + side_effect)
    assert_same_direction(tmp_path, FIRST, expected)
    assert not (tmp_path / "ran").exists()


def test_voices_are_told_apart_at_any_rate():
    assert similarity("resemblyzer", FIRST, FIRST) == pytest.approx(1)
    assert similarity("resemblyzer", resample(FIRST, RATE, 44100), FIRST, 44100, RATE) > 0.999
    same_voice = similarity("resemblyzer", FIRST, sample_speech("storm"))
    assert same_voice > similarity("resemblyzer", FIRST, SECOND) + 0.2
    with collect_notes() as notes:
        similarity("resemblyzer", resample(FIRST, RATE, 8000), FIRST, 8000, RATE)
    assert notes == ["the prediction is at 8000 Hz, below the model's 16000 Hz"]


def test_long_clip_is_heard_to_its_end():
    minute = np.tile(FIRST, 20)[: 60 * RATE]
    mixed = np.concatenate([minute, np.tile(SECOND, 12)])
    assert (
        similarity("resemblyzer", mixed, SECOND) > similarity("resemblyzer", minute, SECOND) + 0.1
    )


@pytest.mark.parametrize(
    ("pred", "gt", "reason"),
    [
        (np.zeros(RATE), FIRST, "silent prediction"),
        (FIRST, np.full(RATE, 0.1), "silent reference"),
        (FIRST[8000:9600], FIRST, "prediction too short"),
        (FIRST, np.pad(FIRST[8000:8800], RATE), "too little speech in the reference"),
    ],
)
def test_unfit_clip_has_no_score(pred, gt, reason):
    with pytest.raises(versa.CannotScore, match=reason):
        similarity("resemblyzer", pred, gt)


@pytest.mark.parametrize("model_tag", ["./no-such-folder", "espnet/voxcelebs12_rawnet3", "no name"])
def test_model_that_cannot_be_had_names_the_alternatives(model_tag):
    with pytest.raises(versa.Refusal, match="resemblyzer, which needs no download"):
        versa.speaker_model_setup(model_tag)
