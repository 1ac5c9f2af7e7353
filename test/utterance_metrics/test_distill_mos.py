from importlib.metadata import version

import numpy as np
import pytest
from helpers import RATE, sample_speech

from versa.io.resampling import resample
from versa.notes import collect_notes
from versa.utterance_metrics.distill_mos import distill_mos_metric, distill_mos_setup

distillmos = pytest.importorskip("distillmos")


def mos(samples, rate=RATE):
    return distill_mos_metric(distill_mos_setup(), samples, rate)["distill_mos"]


def test_matches_its_own_package_on_one_window_and_on_several():
    import torch
    from torchaudio.transforms import Resample

    peer = distillmos.ConvTransformerSQAModel().eval()
    short = sample_speech()
    long = np.r_[short, sample_speech("ferry", "pred"), short][: 8 * RATE]
    for samples, rate in ((resample(short, RATE, 44100), 44100), (long, RATE)):
        # As its command does.
        signal = Resample(rate, RATE)(torch.tensor(samples[None], dtype=torch.float32))
        with torch.no_grad():
            expected = peer(signal).item()
        assert mos(samples, rate) == pytest.approx(expected, abs=1e-4)


def test_skipping_silence_leaves_every_frame_as_its_own_package_has_it():
    import torch

    from versa.models.quality.distill_mos_network import SilenceSkipping

    peer = distillmos.ConvTransformerSQAModel().cnn.cnn.requires_grad_(False)
    for sounding in (0, 5, 6, 17, 18, 19, 32):
        spectra = torch.randn(2, 2, 161, 32, generator=torch.Generator().manual_seed(0))
        spectra[0, ..., sounding:] = spectra[1, ..., sounding // 2 :] = 0
        expected = peer(spectra)
        torch.testing.assert_close(SilenceSkipping(peer)(spectra), expected, atol=1e-4, rtol=1e-4)


def test_noise_counts_and_level_does_not():
    speech = sample_speech()
    clean = mos(speech)
    assert mos(speech + np.random.default_rng(0).normal(0, 0.05, len(speech))) < clean - 1
    assert mos(speech * 2 / np.abs(speech).max()) == pytest.approx(clean, abs=1e-4)


def test_telephone_rate_is_noted():
    with collect_notes() as notes:
        assert 1 < mos(resample(sample_speech(), RATE, 8000), 8000) < 5
    assert notes == ["the prediction is at 8000 Hz, below the model's 16000 Hz"]


def test_the_packages_version_identifies_the_model():
    assert distill_mos_setup().identity()["weights"]["revision"] == version("distillmos")
