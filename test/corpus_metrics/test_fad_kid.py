import shutil
import tracemalloc
from tempfile import TemporaryFile

import numpy as np
import pytest
import torch
import transformers
from helpers import RATE, SAMPLE, TINY_WHISPER, sample_speech, write_audio
from scipy.linalg import sqrtm
from stand_ins.clap_score import save_clap
from stand_ins.wavlm_ecapa import save_pretrained_wavlm

import versa
from versa.corpus_metrics.embedded_sets import EmbeddedSet
from versa.corpus_metrics.fad import fad_metric, fad_scoring, fad_setup
from versa.corpus_metrics.kid import kid_metric, kid_scoring, kid_setup
from versa.io.audio import Clip
from versa.models.embedding.choice import frame_encoder
from versa.notes import collect_notes

KEYS = ("bakery", "ferry", "garden", "library", "storm", "window")
PRED, GT = ([Clip(sample_speech(key, side), RATE) for key in KEYS] for side in ("pred", "gt"))


@pytest.fixture(scope="module")
def wavlm(tmp_path_factory):
    return save_pretrained_wavlm(tmp_path_factory.mktemp("wavlm"))


@pytest.fixture
def plain(wavlm):
    return fad_setup(None, wavlm, use_inf=False)


def frames_of(embedding, clip, layer=None):
    return np.concatenate(list(frame_encoder(embedding, layer, False).frames(clip)))


def summary_of(entry, **inputs):
    return versa.score([entry], num_workers=0, **inputs).summary["metrics"]


def test_fad_agrees_with_transformers_and_scipy(wavlm, plain):
    network = transformers.WavLMModel.from_pretrained(wavlm).eval()
    extractor = transformers.Wav2Vec2FeatureExtractor()

    def embed(clip):
        inputs = extractor(clip.samples, sampling_rate=RATE, return_tensors="pt")
        return network(**inputs).last_hidden_state[0].detach().double()

    first, second = (torch.cat([embed(clip) for clip in side[:2]]).numpy() for side in (PRED, GT))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b))
    value = pytest.approx(expected.real, rel=1e-4)
    scores = fad_metric(plain, PRED[:2], GT[:2])
    assert scores == {"fad_overall": value, "fad_r2": None, "fad_plain": value}


def test_whisper_frames_leave_out_the_padding():
    clip = Clip(GT[0].samples[: RATE + 1], RATE)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(TINY_WHISPER)
    features = extractor(clip.samples, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.no_grad():
        states = transformers.WhisperModel.from_pretrained(TINY_WHISPER).encoder(features)
    np.testing.assert_allclose(
        frames_of("whisper-tiny", clip), states.last_hidden_state[0, :51], atol=1e-4
    )


def test_clap_has_a_zero_padded_window_from_each_second(tmp_path):
    folder = save_clap(tmp_path)
    samples = Clip(GT[0].samples[: 2 * RATE + 800], RATE).at(48000)
    last = np.pad(samples[96000:], (0, 480000 - 2400))
    extractor = transformers.ClapFeatureExtractor.from_pretrained(folder)
    inputs = extractor(last, sampling_rate=48000, return_tensors="pt")
    expected = transformers.ClapModel.from_pretrained(folder).get_audio_features(**inputs)
    frames = frames_of(folder, Clip(samples, 48000))
    assert len(frames) == 3
    np.testing.assert_allclose(frames[2], expected.pooler_output[0].detach(), atol=1e-5)


@pytest.mark.parametrize("use_inf", [False, True])
def test_set_against_itself_is_zero(wavlm, use_inf):
    scores = fad_metric(fad_setup(None, wavlm, use_inf=use_inf), GT * 2, GT[::-1] * 2)
    assert scores == {"fad_overall": 0, "fad_r2": None, "fad_plain": 0}


def test_order_of_the_clips_moves_no_digit(wavlm):
    model, pred = fad_setup(None, wavlm), PRED + GT[:3]
    scores = fad_metric(model, pred, GT)
    assert scores["fad_r2"] is not None
    assert fad_metric(model, pred[::-1], GT[2:] + GT[:2]) == scores
    assert kid_metric(model, PRED[:2], GT[:3]) == kid_metric(model, PRED[1::-1], GT[2::-1])


def test_unequal_sets_are_extrapolated_with_a_note(wavlm, plain):
    with collect_notes() as notes:
        scores = fad_metric(plain, PRED + GT[:3], GT)
    assert notes == ["fad_overall is extrapolated: 9 clips against 6"]
    assert scores == fad_metric(fad_setup(None, wavlm, use_inf=True), PRED + GT[:3], GT)
    assert scores["fad_overall"] != scores["fad_plain"]


def test_few_embeddings(plain):
    def opening(length):
        return [Clip(GT[0].samples[8000 : 8000 + length], RATE)]

    with pytest.raises(versa.CannotScore, match="1 of the predictions and 147 of the references"):
        fad_metric(plain, opening(10), GT[:1])
    with pytest.raises(versa.CannotScore, match="0 of the predictions"):
        fad_metric(plain, [], GT[:1])
    with collect_notes() as notes:
        assert fad_metric(plain, opening(1600), GT[:1])["fad_overall"] > 0
    assert notes == [
        "unreliable: too few embeddings for their 32 dimensions, "
        "4 of the predictions and 147 of the references"
    ]
    with pytest.raises(versa.CannotScore, match="too few clips: 1 against 2"):
        kid_metric(plain, PRED[:1], GT[:2])


def test_silent_clips_count_against_a_system(plain):
    silent = [Clip(np.zeros(len(clip.samples)), RATE) for clip in PRED[:2]]
    with_sound = fad_metric(plain, PRED[:4], GT[:4])["fad_plain"]
    assert fad_metric(plain, [*silent, *PRED[2:4]], GT[:4])["fad_plain"] > with_sound


def test_embeddings_are_not_held_in_memory():
    class Megabytes:
        def frames(self, clip):
            yield np.full((1024, 256), clip.samples[0], np.float32)

    clips = [Clip(np.array([float(number)]), RATE) for number in range(40)]
    tracemalloc.start()
    with TemporaryFile() as file:
        rows = EmbeddedSet(Megabytes(), clips, file)
        firsts = rows[np.arange(0, len(rows), 1024)][:, 0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert firsts.tolist() == [clip.samples[0] for clip in sorted(clips, key=lambda c: c.digest)]
    assert peak < 8 * 2**20


def test_second_system_with_the_same_keys_gets_its_own_score(wavlm, plain, tmp_path):
    entry = {"name": "fad", "fad_embedding": wavlm}
    for system, gt in ((PRED[:2], GT[:2]), (GT[2:4], GT[:2])):
        for name, clips in (("pred", system), ("gt", gt)):
            for key, clip in zip("ab", clips, strict=True):
                write_audio(tmp_path / name / f"{key}.wav", clip.samples)
        found = summary_of(entry, pred=tmp_path / "pred", gt=tmp_path / "gt")
        assert found["fad_overall"]["value"] == fad_metric(plain, system, gt)["fad_overall"]


def test_baseline_is_signed_by_its_content(wavlm, tmp_path):
    def entry(**baseline):
        recipe = {"name": "fad", "fad_embedding": wavlm, **baseline}
        return summary_of(recipe, pred=SAMPLE / "pred")["fad_overall"]

    copy = shutil.copytree(SAMPLE / "gt", tmp_path / "copy")
    (copy / "bakery.flac").rename(copy / "zebra.flac")
    original = entry(baseline=str(SAMPLE / "gt"))
    assert entry(baseline_audio=str(copy)) == original
    (copy / "zebra.flac").write_text("not audio")
    changed = entry(baseline=str(copy))
    assert changed["signature"] != original["signature"]
    assert "zebra.flac" in changed["note"]


def test_without_any_references_it_is_refused(wavlm):
    with pytest.raises(versa.Refusal, match="fad needs --gt"):
        summary_of({"name": "fad", "fad_embedding": wavlm}, pred=SAMPLE / "pred")


def test_public_functions_and_recipe_options(wavlm, plain, tmp_path):
    for name, clips in (("pred", PRED), ("gt", GT)):
        files = [write_audio(tmp_path / f"{name}{i}.wav", clips[i].samples) for i in range(2)]
        (tmp_path / f"{name}.scp").write_text("".join(f"{f.stem} {f}\n" for f in files))
    pred, gt = str(tmp_path / "pred.scp"), str(tmp_path / "gt.scp")
    fad, kid = fad_metric(plain, PRED[:2], GT[:2]), kid_metric(plain, PRED[:2], GT[:2])
    info = fad_setup(gt, wavlm, "versa_cache/fad", False, "kaldi")
    assert fad_scoring(pred, info, "fad_x") == {"fad_x_overall": fad["fad_overall"]}
    assert kid_scoring(pred, kid_setup(gt, wavlm, "versa_cache/kid", True, "kaldi")) == kid
    options = {"fad_embedding": wavlm, "cache_dir": "versa_cache/kid", "use_inf": True}
    found = summary_of({"name": "kid", "io": "kaldi", "model": "x", **options}, pred=pred, gt=gt)
    assert {key: entry["value"] for key, entry in found.items()} == kid


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kid_embedding": "vggish"}, "nearest is 'clap-laion-audio'"),
        ({"kid_embedding": "MERT-v1-95M-4"}, "nearest is 'laion/larger_clap_music_and_speech'"),
        ({"kid_embedding": "clap-laion-music"}, "nearest is 'laion/larger_clap_music_and_speech'"),
        ({"kid_embedding": "w2v2-bse"}, "Did you mean 'w2v2-base'"),
        ({"kid_embedding": "w2v2-base-13"}, "from 0 to 12"),
        ({"kid_embedding": "w2v2-base-3", "layer": 4}, "names layer 3"),
        ({"kid_embedding": "w2v2-base", "fad_embedding": "whisper-tiny"}, "one option"),
        ({"baseline": "absent.scp"}, "absent.scp does not exist"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(versa.Refusal, match=message):
        kid_setup(**options)
