"""The learned quality metrics in any clone: their peers' packages, their guards and their files.

test_learned_values.py holds them to their makers' values, where the trained weights are at hand.
"""

import json
from functools import partial

import numpy as np
import pytest
import torch
from helpers import RATE, sample_speech
from stand_ins import asvspoof, dnsmos_pro, nisqa, nisqa_tts

import versa
from versa.io.audio import Clip
from versa.models.quality.nisqa import mel_decibels
from versa.notes import collect_notes

SPEECH = sample_speech()[:32000]
OTHER = sample_speech("ferry")[:32000]


def code_of(metric, *arguments):
    with pytest.raises(versa.CannotScore) as failure:
        metric(*arguments)
    return failure.value.code


@pytest.mark.filterwarnings("ignore:Empty filters")
@pytest.mark.parametrize("rate", [8000, 22050])
def test_nisqa_spectrogram_is_librosas_where_the_window_is_odd_or_bands_are_empty(rate):
    import librosa

    window, hop = int(0.02 * rate), int(0.01 * rate)
    spectrum = librosa.stft(
        SPEECH, n_fft=4096, hop_length=hop, win_length=window, pad_mode="reflect"
    )
    filters = librosa.filters.mel(sr=rate, n_fft=4096, n_mels=48, fmax=20000)
    expected = librosa.amplitude_to_db(filters @ np.abs(spectrum), amin=1e-4, top_db=80)
    np.testing.assert_allclose(mel_decibels(SPEECH, rate, nisqa.ARGS), expected.T, atol=1e-3)


def test_nisqa_keeps_its_makers_limits(tmp_path):
    model = versa.nisqa_model_setup(**nisqa.options(tmp_path))
    tone = np.sin(np.arange(53 * RATE))
    # By hand: 15 frames, 10 ms apart, span 2,240 samples.
    assert len(versa.nisqa_metric(model, tone[:2240], RATE)) == 5
    assert code_of(versa.nisqa_metric, model, tone[:2239], RATE) == "too_short"
    assert code_of(versa.nisqa_metric, model, tone, RATE) == "too_long"
    assert code_of(versa.nisqa_metric, model, tone[:96000], 384000) == "unsupported_rate"


def test_nisqa_refuses_what_it_would_misread(tmp_path):
    checkpoint = torch.load(nisqa.save(tmp_path / "own.tar"), weights_only=True)
    checkpoint["args"]["td_sa_pos_enc"] = True
    torch.save(checkpoint, tmp_path / "own.tar")
    with pytest.raises(versa.ModelUnavailable, match="its design is neither"):
        versa.nisqa_metric(versa.nisqa_model_setup(str(tmp_path / "own.tar")), SPEECH, RATE)
    with pytest.raises(versa.ModelUnavailable, match="is not a file"):
        versa.nisqa_model_setup("my/nisqa.tar")
    with pytest.raises(ValueError, match="give only one"):
        versa.nisqa_model_setup("a.tar", model_path="b.tar")
    with pytest.raises(ValueError, match="rate must be"):
        versa.nisqa_tts_setup(rate=48)


def test_nisqa_gives_no_score_from_another_models_file(tmp_path):
    (tmp_path / "page.tar").write_text("<!DOCTYPE html>")
    for path, reason in (
        (nisqa.save(tmp_path / "quality.tar"), "rates quality"),
        (asvspoof.options(tmp_path)["model_path"], "holds no NISQA settings"),
        (str(tmp_path / "page.tar"), "not a PyTorch checkpoint"),
    ):
        with pytest.raises(versa.ModelUnavailable, match=reason):
            versa.nisqa_tts_metric(versa.nisqa_tts_setup(path), SPEECH, RATE)


def test_nisqa_with_a_renamed_one_output_checkpoint_leaves_the_dimensions_empty(tmp_path):
    recipe = [{"name": "nisqa", **nisqa_tts.options(tmp_path)}]
    _, summary = versa.score(recipe, pred={"a": (SPEECH, RATE)}, no_cache=True, num_workers=0)
    scored = {key for key, entry in summary["metrics"].items() if entry["value"] is not None}
    assert scored == {"nisqa_mos_pred"}


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_dnsmos_pro_never_loads_unknown_torchscript(tmp_path, monkeypatch):
    torch.jit.script(torch.nn.Identity()).save(tmp_path / "own.pt")
    for module in (torch, torch.jit):
        monkeypatch.setattr(module, "load", lambda *_, **__: pytest.fail("it was loaded"))
    with pytest.raises(versa.ModelUnavailable, match="is TorchScript, which can run code"):
        model = versa.dnsmos_pro_bvcc_setup(str(tmp_path / "own.pt"))
        versa.dnsmos_pro_metric(model, SPEECH, RATE)


def test_dnsmos_pro_refuses_a_namesake_of_the_makers_file(tmp_path, monkeypatch):
    dnsmos_pro.save(tmp_path, "dnsmos_pro_bvcc")
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path))
    with pytest.raises(versa.ModelUnavailable, match="is not the published file"):
        versa.pseudo_mos_setup(["dnsmos_pro_bvcc"])


@pytest.mark.parametrize("length", [2400, 2187 * 6 + 128, 2187 * 6 + 127, 2187 * 7 + 1000])
def test_aasist_encodes_in_blocks_as_it_would_whole(length, tmp_path):
    network = versa.deepfake_detection_model_setup(**asvspoof.options(tmp_path)).network
    noise = torch.randn(1, length, generator=torch.Generator().manual_seed(0))
    np.testing.assert_allclose(network.encode(noise, 2), network.encode(noise, 100), atol=1e-5)


def test_asvspoof_with_a_fixed_length_hears_the_start_and_says_so(tmp_path):
    options = asvspoof.options(tmp_path)
    whole = versa.deepfake_detection_model_setup(**options)
    fixed = versa.deepfake_detection_model_setup(**options, fixed_length=True)
    long = np.concatenate([SPEECH, OTHER, SPEECH])
    with collect_notes() as notes:
        scores = versa.asvspoof_metric(fixed, long, RATE)
    assert scores == versa.asvspoof_metric(whole, long[:64600], RATE)
    assert notes == ["with fixed_length, AASIST scores only the first 4.04 s"]
    late = np.concatenate([np.zeros(64600), SPEECH])
    assert code_of(versa.asvspoof_metric, fixed, late, RATE) == "silent"
    assert code_of(versa.asvspoof_metric, whole, SPEECH[8000:9600], RATE) == "too_short"


def test_asvspoof_never_falls_back_to_the_default_weights(tmp_path):
    options = asvspoof.options(tmp_path)
    with pytest.raises(ValueError, match="needs the model_path"):
        versa.deepfake_detection_model_setup(model_config=options["model_config"])
    with pytest.raises(ValueError, match="unknown model_tag"):
        versa.deepfake_detection_model_setup("large")
    (tmp_path / "random.conf").write_text(json.dumps({"model_config": {"architecture": "RawNet2"}}))
    with pytest.raises(ValueError, match="is not an AASIST config"):
        versa.deepfake_detection_model_setup(**options)


@pytest.mark.parametrize(
    ("rate", "talk_type"), [(16000, None), (16000, "st"), (16000, "nst"), (48000, "dt")]
)
def test_aecmos_matches_speechmos(rate, talk_type):
    from speechmos import aecmos

    sample = {"lpb": OTHER, "mic": 0.5 * (SPEECH + OTHER), "enh": 0.5 * SPEECH + 0.05 * OTHER}
    expected = aecmos.run(sample, rate, talk_type)
    far = Clip(sample["lpb"], rate)
    model = versa.aecmos_setup()
    scores = versa.aecmos_metric(model, sample["enh"], rate, far, sample["mic"], talk_type)
    assert scores["aecmos_echo"] == pytest.approx(expected["echo_mos"], abs=1e-3)
    assert scores["aecmos_deg"] == pytest.approx(expected["deg_mos"], abs=1e-3)


def test_aecmos_hears_an_echo_that_starts_late():
    from speechmos import aecmos

    far = np.resize(OTHER, 40 * RATE)
    mic = 0.5 * np.roll(far, 800)
    output = np.where(np.arange(len(far)) < 20 * RATE, 1e-3, 1) * mic
    halves = [
        aecmos.run({"lpb": far[half], "mic": mic[half], "enh": output[half]}, RATE, "dt")[
            "echo_mos"
        ]
        for half in (slice(20 * RATE), slice(20 * RATE, None))
    ]
    score = partial(versa.aecmos_metric, versa.aecmos_setup(), output, RATE, far, mic, "dt")
    assert score()["aecmos_echo"] == pytest.approx(np.mean(halves), abs=1e-3)
    assert score(whole_clip=False)["aecmos_echo"] == pytest.approx(halves[0], abs=1e-3)
    with pytest.raises(versa.CannotScore, match="length mismatch"):
        versa.aecmos_metric(versa.aecmos_setup(), output[: 35 * RATE], RATE, far, mic, "dt")


def test_aecmos_takes_silence_only_where_it_is_right():
    model, silence = versa.aecmos_setup(), np.zeros(len(SPEECH))
    assert versa.aecmos_metric(model, silence, RATE, OTHER, OTHER, "st")["aecmos_echo"] > 4
    assert versa.aecmos_metric(model, SPEECH, RATE, silence, SPEECH, "nst")["aecmos_deg"] > 3
    for talk_type in (None, "nst", "dt"):
        arguments = (model, silence, RATE, OTHER, SPEECH + OTHER, talk_type)
        assert code_of(versa.aecmos_metric, *arguments) == "silent"
    for far, mic in ((silence, SPEECH), (OTHER, silence)):
        assert code_of(versa.aecmos_metric, model, SPEECH, RATE, far, mic, "dt") == "invalid_field"


@pytest.mark.parametrize(
    ("length", "rate", "talk_type", "code"),
    [
        (32000, 24000, "dt", "unsupported_rate"),
        (32000, 48000, None, "missing_input"),
        (32000, 16000, "double", "invalid_field"),
        (24000, 16000, "dt", "length_mismatch"),
        (4000, 16000, "dt", "too_short"),
    ],
)
def test_aecmos_refuses(length, rate, talk_type, code):
    arguments = (versa.aecmos_setup(), SPEECH[:length], rate, OTHER, SPEECH + OTHER, talk_type)
    assert code_of(versa.aecmos_metric, *arguments) == code


def test_aecmos_brings_each_signal_to_one_rate_and_length():
    pred, far, mic = Clip(SPEECH, 24000), Clip(np.pad(OTHER, (0, 4000)), 24000), Clip(OTHER, 22050)
    with collect_notes() as notes:
        scores = versa.aecmos_metric(versa.aecmos_setup(16000), SPEECH, 24000, far, mic)
    output, *others = (clip.at(RATE)[: len(pred.at(RATE))] for clip in (pred, far, mic))
    assert scores == versa.aecmos_metric(versa.aecmos_setup(), output, RATE, *others)
    assert notes[0].endswith("all are cut to the shortest")


@pytest.mark.parametrize("rate", [24000, 48000])
def test_aecmos_rates_every_system_with_the_model_of_the_microphones_rate(rate):
    from speechmos import aecmos

    sample = {"lpb": OTHER, "mic": 0.5 * (SPEECH + OTHER), "enh": 0.5 * SPEECH + 0.05 * OTHER}
    stored = Clip(sample["enh"], RATE).resampled(rate)
    expected = aecmos.run(sample | {"enh": stored.at(RATE)}, RATE, "dt")["echo_mos"]
    far, mic = Clip(sample["lpb"], RATE), Clip(sample["mic"], RATE)
    with collect_notes() as notes:
        scores = versa.aecmos_metric(versa.aecmos_setup(), stored.samples, rate, far, mic, "dt")
    assert scores["aecmos_echo"] == pytest.approx(expected, abs=1e-3)
    assert notes == [f"the prediction is at {rate} Hz and `mic` at 16000 Hz"]


def test_zimtohrli_matches_its_own_package():
    zimtohrli = pytest.importorskip("zimtohrli")
    import librosa

    noisy = SPEECH + 0.01 * OTHER
    both = (librosa.resample(x, orig_sr=RATE, target_sr=48000) for x in (SPEECH, noisy))
    expected = zimtohrli.mos_from_signals(*both)
    assert expected < 4.9
    scores = versa.zimtohrli_metric(noisy, SPEECH, RATE)
    assert scores["zimtohrli_mos"] == pytest.approx(expected, abs=1e-4)


def test_zimtohrli_notes_a_delay_or_removes_it():
    pytest.importorskip("zimtohrli")
    late = np.pad(SPEECH, (1600, 0))
    with collect_notes() as notes:
        assert versa.zimtohrli_metric(late, SPEECH, RATE, False)["zimtohrli_mos"] < 4.5
    assert "100 ms late, which counts against it" in notes[0]
    # Without its delay the prediction is the reference.
    assert versa.zimtohrli_metric(late, SPEECH, RATE)["zimtohrli_mos"] == pytest.approx(5)


def test_zimtohrli_gives_no_score_to_silence_a_click_or_half_a_clip():
    click = np.zeros(len(SPEECH))
    click[100] = 0.5
    assert code_of(versa.zimtohrli_metric, 0 * SPEECH, SPEECH, RATE) == "silent"
    assert code_of(versa.zimtohrli_metric, SPEECH, 0 * SPEECH, RATE) == "silent"
    assert code_of(versa.zimtohrli_metric, click, SPEECH, RATE) == "too_little_speech"
    assert code_of(versa.zimtohrli_metric, SPEECH[:16000], SPEECH, RATE) == "length_mismatch"
