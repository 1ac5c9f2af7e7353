"""SIGMOS on a small random graph."""

import pytest
from helpers import sample_speech
from stand_ins import sigmos as stand_in

import versa
from versa.models.quality.sigmos import GRAPH

KEYS = [f"SIGMOS_{scale}" for scale in ("COL", "DISC", "LOUD", "REVERB", "SIG", "OVRL")]
# From the public toolkit's copy of Microsoft's code on the stand-in, for the first samples of a
# bundled clip played at a rate. At 44.1 kHz, one sample fewer after resampling moves them by 0.03.
TOOLKIT = {
    (16500, 16000): [0.020219, 0.099691, 0.008933, 0.140837, 0.312222, 0.153099],
    (30001, 44100): [0.029916, 0.056961, 0.036591, 0.306665, 0.381714, 0.109013],
    (24000, 48000): [0.019221, 0.031551, 0.045609, 0.324356, 0.465831, 0.107437],
}


@pytest.mark.parametrize(("length", "rate"), TOOLKIT)
def test_scores_are_those_of_the_public_toolkit(tmp_path, length, rate):
    model = versa.sigmos_setup(**stand_in.options(tmp_path))
    scores = versa.sigmos_calculate(model, sample_speech()[:length], rate)
    assert scores == pytest.approx(dict(zip(KEYS, TOOLKIT[length, rate], strict=True)), abs=1e-5)


def test_a_web_page_saved_under_the_graphs_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv("VERSA_MODELS", raising=False)
    (tmp_path / GRAPH).write_text("<!DOCTYPE html>")
    with pytest.raises(versa.ModelUnavailable, match="is not the published file"):
        versa.sigmos_setup(str(tmp_path))
