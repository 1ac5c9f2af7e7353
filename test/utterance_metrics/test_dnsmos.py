import json

import librosa
import numpy as np
import pytest
from helpers import RATE, sample_speech
from speechmos import dnsmos as speechmos

import versa
from versa.dsp.framing import split_at_pauses
from versa.io.audio import Clip
from versa.io.resampling import resample
from versa.models.quality.plcmos import plcmos_model
from versa.notes import collect_notes

SPEECH = np.concatenate([sample_speech(key, "pred") for key in ("library", "ferry", "storm")])


def dnsmos(samples, rate=RATE, **options):
    return versa.dnsmos_metric(versa.dnsmos_setup(**options), samples, rate)


@pytest.mark.parametrize(
    ("samples", "personalized"),
    [
        (SPEECH[:40_001], False),
        (SPEECH[:40_001], True),
        (np.pad(SPEECH, (RATE, 0))[:180_000], False),
        (np.resize(SPEECH, 34 * RATE) * np.linspace(0.1, 1, 34 * RATE), False),
    ],
    ids=["short", "personalized", "digital-silence", "skipped-windows"],
)
def test_matches_speechmos(samples, personalized):
    expected = speechmos.run(samples, RATE, "dnsmos_personalized" if personalized else "dnsmos")
    with collect_notes() as notes:
        # Up to one window, the default must give Microsoft's value too.
        scores = dnsmos(samples, personalized=personalized, whole_clip=len(samples) < 9 * RATE)
    for name in ("ovrl", "sig", "bak", "p808"):
        assert scores[f"dnsmos_{name}"] == pytest.approx(expected[f"{name}_mos"], abs=1e-3)
    # By hand: nothing covers 15.01 to 24 s, or the last 0.99 s.
    skipped = ["DNSMOS's standard windows skip 10 s of these 34 s"]
    assert notes == (skipped if len(samples) == 34 * RATE else [])


def test_other_rates_and_loud_floats():
    full_scale = SPEECH[:40_000] / np.abs(SPEECH[:40_000]).max()
    with collect_notes() as notes:
        assert dnsmos(2 * full_scale) == dnsmos(full_scale)
    assert notes == ["rescaled to full scale for DNSMOS: the peak at 16 kHz was 2.000"]
    wide = resample(full_scale / 2, RATE, 48000)
    expected = speechmos.run(librosa.resample(wide, orig_sr=48000, target_sr=RATE), RATE)
    assert dnsmos(wide, 48000)["dnsmos_ovrl"] == pytest.approx(expected["ovrl_mos"], abs=1e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("exact", 1e-4), ("fast", 0.01)])
def test_the_code_for_a_gpu_agrees_with_that_for_a_cpu(monkeypatch, precision, tolerance):
    lengths = (40_001, 180_000) if precision == "exact" else (40_001,)
    clips = [Clip.of(SPEECH[:length], RATE) for length in lengths]
    expected = versa.dnsmos_setup().compute(clips)
    monkeypatch.setattr("versa.models.quality.dnsmos.device", lambda use_gpu: "cpu")
    monkeypatch.setattr("versa.models.base._networks", {})
    model = versa.dnsmos_setup(use_gpu=True, precision=precision)
    assert model.compute(clips) == [pytest.approx(scores, abs=tolerance) for scores in expected]


def test_windows_that_share_rows_equal_windows_alone():
    # The level falls and then jumps, so that P.808's peak both stays and moves.
    level = np.repeat([1, 0.2, 0.9, 0.2, 2], np.array([1, 4, 1, 6, 2]) * RATE)
    audio = (np.resize(SPEECH, len(level)) * level).astype(np.float32)
    starts = [0, RATE, 2 * RATE, 4 * RATE, 4 * RATE + 320, 4 * RATE + 777]
    for network in versa.dnsmos_setup().network:
        alone = network.raw_scores([(audio, [start]) for start in starts])
        np.testing.assert_allclose(network.raw_scores([(audio, starts)]), alone, atol=1e-5)


@pytest.mark.parametrize("duration_s", [9.6, 18.3])
def test_every_second_of_a_long_clip_counts(duration_s):
    samples, window = np.resize(SPEECH, round(duration_s * RATE)), 144160
    samples[-RATE // 2 :] = np.random.default_rng(0).uniform(-0.5, 0.5, RATE // 2)
    starts = [*range(0, len(samples) - window, RATE), len(samples) - window]
    each = [speechmos.run(samples[start : start + window], RATE)["ovrl_mos"] for start in starts]
    assert dnsmos(samples)["dnsmos_ovrl"] == pytest.approx(np.mean(each), abs=1e-3)


def test_a_cpu_has_one_precision():
    assert versa.dnsmos_setup(precision="fast") is versa.dnsmos_setup()


def test_silence_has_no_score():
    with pytest.raises(versa.CannotScore, match="silent prediction"):
        dnsmos(np.zeros(RATE))


def test_pseudo_mos_matches_the_public_toolkit(data):
    expected = json.loads((data / "versa-values" / "expected.json").read_text())
    rows = versa.score(["pseudo_mos"], data / "versa-values" / "pred").rows
    assert len(rows) == len(expected)
    for row in rows:
        for key, tolerance in (("dns_overall", 1e-3), ("dns_p808", 1e-3), ("plcmos", 0.05)):
            assert row[key] == pytest.approx(expected[row["key"]][key], abs=tolerance)


def test_pseudo_mos_writes_only_the_chosen_predictors_keys():
    recipe = [{"name": "pseudo_mos", "predictor_types": ["plcmos"]}]
    rows, summary = versa.score(recipe, SPEECH[:20_000], fs=RATE)
    assert list(summary["metrics"]) == ["plcmos"]
    assert "dns_overall" not in rows[0]


def test_plcmos_of_a_long_clip_is_the_mean_of_its_pieces(monkeypatch):
    monkeypatch.setattr("versa.models.piecewise.MAX_PIECE_S", 4.0)
    speech = SPEECH[: 7 * RATE] / np.abs(SPEECH[: 7 * RATE]).max()
    pieces = [speech[span] for span in split_at_pauses(speech, RATE, 4.0)]
    model = plcmos_model()
    alone = [model(piece, RATE) for piece in pieces]
    with collect_notes() as notes:
        scores = versa.pseudo_mos_metric(speech, RATE, *versa.pseudo_mos_setup(["plcmos"]))
    assert scores["plcmos"] == pytest.approx(np.average(alone, weights=list(map(len, pieces))))
    assert len(pieces) > 1
    assert "PLCMOS scored these 7 s in pieces" in notes[0]
