"""SCOREQ on small random graphs."""

import shutil

import numpy as np
import pytest
from helpers import RATE, sample_speech
from stand_ins import scoreq_nr, scoreq_ref

import versa
from versa.notes import collect_notes

SPEECH, OTHER = sample_speech(), sample_speech("ferry")
# From scoreq 1.0.1 on the stand-ins, for the first samples of SPEECH played at a rate: the score,
# and the distance from OTHER.
SCOREQ = {
    (16500, 16000): (-11.337316, 0.359446),
    (30001, 24000): (-16.363110, 0.220484),
    (30001, 44100): (-9.045115, 0.287130),
}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoreq")
    return {"nr": scoreq_nr.options(folder), "ref": scoreq_ref.options(folder)}


@pytest.mark.parametrize(("length", "rate"), SCOREQ)
def test_scores_are_those_of_its_makers_package(graphs, length, rate):
    clip = SPEECH[:length]
    score = versa.scoreq_nr(versa.scoreq_nr_setup(**graphs["nr"]), clip, rate)
    distance = versa.scoreq_ref(versa.scoreq_ref_setup(**graphs["ref"]), clip, OTHER, rate, RATE)
    found = score["scoreq_nr"], distance["scoreq_ref"]
    assert found == pytest.approx(SCOREQ[length, rate], rel=2e-5)


def test_a_long_clips_embedding_is_a_unit_vector(graphs):
    model = versa.scoreq_ref_setup(**graphs["ref"])
    # Every frame of one tone is the same, so each piece's embedding is that of a short clip.
    low, high = (np.sin(2 * np.pi * hz * np.arange(31 * RATE) / RATE) for hz in (100, 3000))
    long = np.concatenate([low, np.zeros(RATE // 2), high])
    with collect_notes() as notes:
        half_way = versa.scoreq_ref(model, long, low, RATE)["scoreq_ref"]
    apart = versa.scoreq_ref(model, high, low, RATE)["scoreq_ref"]
    # By hand: the chord of half the angle. The cut leaves the pieces a little unequal.
    assert half_way == pytest.approx(2 * np.sin(np.arcsin(apart / 2) / 2), abs=0.01)
    assert notes == ["SCOREQ scored these 62 s in pieces of at most a minute"]


def test_the_domain_chooses_the_file_in_the_toolkits_model_cache(graphs, tmp_path, monkeypatch):
    monkeypatch.delenv("VERSA_MODELS", raising=False)
    for name in ("fixed_nmr_telephone.onnx", "fixed_nmr_synthetic.onnx"):
        shutil.copy(graphs["ref"]["model_path"], tmp_path / name)
    natural = versa.scoreq_ref_setup("natural", model_cache=str(tmp_path))
    assert natural.weights.name == "fixed_nmr_telephone.onnx"
    default = versa.scoreq_ref_setup(cache_dir=str(tmp_path))
    assert default.weights.name == "fixed_nmr_synthetic.onnx"
    with pytest.raises(ValueError, match="synthetic or natural, not 'telephone'"):
        versa.scoreq_ref_setup("telephone", str(tmp_path))


def test_one_modes_graph_is_refused_in_the_other(graphs):
    with pytest.raises(versa.ModelUnavailable, match="size 1; scoreq_ref needs a fixed_nmr file"):
        versa.scoreq_ref(versa.scoreq_ref_setup(**graphs["nr"]), SPEECH, OTHER, RATE)
    with pytest.raises(versa.ModelUnavailable, match="size 16; scoreq_nr needs"):
        versa.scoreq_nr(versa.scoreq_nr_setup(**graphs["ref"]), SPEECH, RATE)
    with pytest.raises(ValueError, match="needs the model of scoreq_ref_setup"):
        versa.scoreq_ref(versa.scoreq_nr_setup(**graphs["nr"]), SPEECH, OTHER, RATE)


def test_a_silent_reference_is_named(graphs):
    with pytest.raises(versa.CannotScore, match="silent reference"):
        versa.scoreq_ref(versa.scoreq_ref_setup(**graphs["ref"]), SPEECH, 0 * OTHER, RATE)
