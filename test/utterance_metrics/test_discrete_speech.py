import numpy as np
import pytest
import torch
import transformers
from helpers import RATE, TINY_WHISPER, sample_speech
from scipy.spatial.distance import cdist
from stand_ins.wavlm_ecapa import save_pretrained_wavlm

import versa
from versa.utterance_metrics.discrete_speech import (
    best_matches,
    discrete_speech_metric,
    discrete_speech_setup,
)

WAV2VEC2 = "facebook/wav2vec2-base-960h"


@pytest.fixture(scope="module")
def wavlm(tmp_path_factory):
    return save_pretrained_wavlm(tmp_path_factory.mktemp("wavlm"))


def by_definition(tag, layer, pred, gt):
    """The paper's precision and recall, on the whole network's states of the raw waveforms."""
    network = transformers.AutoModel.from_pretrained(tag).eval()
    with torch.no_grad():
        outputs = [
            network(torch.tensor(x[None]).float(), output_hidden_states=True) for x in (pred, gt)
        ]
    is_last = layer == network.config.num_hidden_layers
    states = [out.last_hidden_state if is_last else out.hidden_states[layer] for out in outputs]
    cosines = 1 - cdist(states[0][0], states[1][0], "cosine")
    return {"speech_bert": cosines.max(1).mean(), "speech_bert_recall": cosines.max(0).mean()}


def test_real_features_and_speech_that_is_left_out():
    gt = sample_speech()[: 2 * RATE]
    scores = discrete_speech_metric(discrete_speech_setup(False, WAV2VEC2), gt[:RATE], gt, RATE)
    assert scores == pytest.approx(by_definition(WAV2VEC2, 7, gt[:RATE], gt), abs=1e-5)
    assert scores["speech_bert_recall"] < scores["speech_bert"] - 0.1


@pytest.mark.parametrize("layer", [0, 1, 2, 3])
def test_every_layer_of_wavlm(wavlm, layer):
    pred, gt = sample_speech()[:RATE], sample_speech("storm")[: RATE + 999]
    scores = discrete_speech_metric(discrete_speech_setup(False, wavlm, layer), pred, gt, RATE)
    assert scores == pytest.approx(by_definition(wavlm, layer, pred, gt), abs=1e-5)


def test_blocks_give_scipys_result():
    first, second = np.split(np.random.default_rng(0).normal(size=(2600, 8)), [2500])
    cosines = 1 - cdist(first, second, "cosine")
    expected = cosines.max(1).mean(), cosines.max(0).mean()
    assert best_matches(first, second) == pytest.approx(expected)


def test_limits(wavlm):
    model, speech = discrete_speech_setup(False, wavlm), sample_speech()
    assert discrete_speech_metric(model, speech, speech, RATE)["speech_bert"] == pytest.approx(1)
    with pytest.raises(versa.CannotScore, match="silent reference"):
        discrete_speech_metric(model, speech, np.zeros(RATE), RATE)
    with pytest.raises(versa.CannotScore, match="prediction too long: 601 s"):
        discrete_speech_metric(model, np.resize(speech, 601 * 4000), speech, 4000, RATE)
    with pytest.raises(versa.Refusal, match="from 0 to 3"):
        discrete_speech_setup(False, wavlm, layer=14)
    with pytest.raises(versa.ModelUnavailable, match="not of the wav2vec"):
        discrete_speech_setup(False, TINY_WHISPER)
