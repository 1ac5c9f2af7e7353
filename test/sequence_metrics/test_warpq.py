import json

import numpy as np
import pytest
import soundfile
from helpers import RATE, sample_speech
from scipy.stats import spearmanr

import versa
from versa.errors import CannotScore
from versa.io.resampling import resample
from versa.io.sources import AudioArray
from versa.notes import collect_notes
from versa.sequence_metrics.warpq import warpq, warpq_setup

SPEECH = sample_speech()
NOISY = SPEECH + np.random.default_rng(0).normal(0, 0.02, len(SPEECH))


def cost(pred, gt=SPEECH, rate=RATE, **options):
    return warpq(warpq_setup(**options), pred, gt, rate)["warpq"]


def test_matches_the_public_toolkit(data):
    folder = data / "versa-values"
    for key, expected in json.loads((folder / "expected.json").read_text()).items():
        pred, gt = (soundfile.read(folder / side / key)[0] for side in ("pred", "gt"))
        assert cost(pred, gt) == pytest.approx(expected["warpq"], abs=0.001)


def test_with_its_authors_settings_it_follows_their_listeners(data):
    pytest.importorskip("_webrtcvad")
    folder = data / "mos-genspeech"
    clips = json.loads((folder / "expected.json").read_text())
    settings = {"fs": 16000, "fmax": 5000, "patch_size": 0.4, "apply_vad": True}
    gt, rate = soundfile.read(folder / clips[0]["ref"])
    costs = [cost(soundfile.read(folder / c["audio"])[0], gt, rate, **settings) for c in clips]
    ratings = [clip["mos"] for clip in clips]
    assert np.argmax(costs) == np.argmin(ratings)
    assert spearmanr(costs, ratings).statistic < 0


def test_noise_costs_more_than_delay_or_level():
    same = cost(SPEECH)
    assert cost(np.r_[np.zeros(1280), SPEECH]) == pytest.approx(same, abs=0.1)
    assert cost(SPEECH * 2 / np.abs(SPEECH).max()) == pytest.approx(same, abs=0.001)
    assert cost(NOISY) > same + 0.5


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_other_rates_give_a_like_value(rate):
    pred, gt = (resample(side, RATE, rate) for side in (NOISY, SPEECH))
    assert cost(pred, gt, rate) == pytest.approx(cost(NOISY), abs=0.05)


def test_the_recipes_fs_is_the_analysis_rate_and_not_the_clips():
    record = {"key": "a", "pred": AudioArray(NOISY, RATE), "gt": AudioArray(SPEECH, RATE)}
    (row,) = versa.score([{"name": "warp_q", "fs": 8000}], manifest=[record], num_workers=0).rows
    assert row["warpq"] == cost(NOISY, fs=8000) != cost(NOISY, rate=8000)


@pytest.mark.parametrize(
    "option",
    [{"n_mfcc": 20}, {"fmax": 2000}, {"patch_size": 0.2}, {"sigma": [[1, 1], [0, 1], [1, 0]]}],
)
def test_every_option_is_honoured(option):
    assert abs(cost(NOISY, **option) - cost(NOISY)) > 0.01


def test_digital_silence_does_not_flatter_the_score():
    pytest.importorskip("_webrtcvad")
    pred, gt = (np.r_[side, np.zeros(6 * RATE)] for side in (NOISY, SPEECH))
    with collect_notes() as notes:
        assert warpq(warpq_setup(), pred, gt, RATE, whole_clip=False)["warpq"] < 0.1
    assert "of the patches are silent" in notes[0]
    assert cost(pred, gt, apply_vad=True) > cost(SPEECH) + 0.5
    assert cost(pred, gt) > cost(SPEECH) + 0.5
    with pytest.raises(CannotScore, match="digital silence, where the reference has sound"):
        cost(gt * (np.arange(len(gt)) < RATE), gt)


def test_a_truncated_prediction_is_never_passed_in_silence():
    for cut in (len(SPEECH) // 2, RATE // 2):
        with pytest.raises(CannotScore, match="length mismatch"):
            cost(SPEECH[:-cut])
    for cut, remarks in ((160, 0), (RATE * 3 // 10, 1)):
        with collect_notes() as notes:
            cost(SPEECH[:-cut])
        assert len(notes) == remarks


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"fs": 44100}, "8000 or 16000"),
        ({"n_mfcc": 0}, "n_mfcc"),
        ({"fmax": 5000}, "half of fs"),
        ({"patch_size": 0}, "patch_size"),
        ({"sigma": [[0, 1]]}, "sigma must"),
        ({"sigma": [[1, -1]]}, "sigma must"),
        ({"sigma": [[1]]}, "sigma must"),
        ({"sigma": [[1, 50]]}, "cannot fit a patch"),
    ],
)
def test_impossible_options_are_named(option, complaint):
    with pytest.raises(ValueError, match=complaint):
        cost(NOISY, **option)
