"""The model metrics for annotations. CLIP and CLAP are small random models; the rest are real."""

import numpy as np
import pytest
import torch
import transformers
from helpers import RATE, REPOSITORY, TINY_WHISPER, sample_speech
from PIL import Image
from stand_ins.clap_score import save_clap
from stand_ins.clip_grounding import save_clip
from stand_ins.nli_consistency import save_nli

import versa
from versa.corpus_metrics.transcript_wer import transcript_wer_metric, transcript_wer_setup
from versa.io.lists import read_transcripts
from versa.io.sources import AudioFile
from versa.models.base import unload_networks
from versa.models.classifiers.nli import NliClassifier
from versa.models.embedding.clap import ClapAudio, ClapText
from versa.models.embedding.clip import ClipImage, ClipText
from versa.notes import collect_notes
from versa.utterance_metrics.clap_grounding import clap_grounding_metric, clap_grounding_setup
from versa.utterance_metrics.clip_grounding import clip_grounding_metric, clip_grounding_setup
from versa.utterance_metrics.nli_consistency import nli_consistency_metric, nli_consistency_setup

EXAMPLE = REPOSITORY / "egs" / "mer"
FACE = EXAMPLE / "portrait.png"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return save_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="module")
def clap(tmp_path_factory):
    return save_clap(tmp_path_factory.mktemp("clap"))


@pytest.fixture(scope="module")
def nli(tmp_path_factory):
    return save_nli(tmp_path_factory.mktemp("nli"))


def clip_score(folder, text, image=FACE):
    return clip_grounding_metric(clip_grounding_setup(folder), image, text)["clip_image_score"]


def clip_forward(folder, text):
    inputs = transformers.CLIPProcessor.from_pretrained(folder)(
        text=[text], images=Image.open(FACE), return_tensors="pt"
    )
    with torch.no_grad():
        outputs = transformers.CLIPModel.from_pretrained(folder)(**inputs)
    return (float(outputs.image_embeds[0] @ outputs.text_embeds[0]) + 1) / 2


def test_clip_matches_the_models_forward_pass(clip):
    text = "A sad face. It is blue."
    assert clip_score(clip, text) == pytest.approx(clip_forward(clip, text), abs=1e-5)


def test_clip_reads_all_of_a_long_description(clip):
    # Of 61 and 31 tokens, which do not fit together.
    first, second = "face " * 14 + "blue.", "sky " * 9 + "low!"
    expected = (61 * clip_forward(clip, first) + 31 * clip_forward(clip, second)) / 92
    with collect_notes() as notes:
        assert clip_score(clip, f"{first} {second}") == pytest.approx(expected, abs=1e-5)
    assert "2 passages" in notes[0]
    endless = "word " * 60
    assert clip_score(clip, endless + "joy") != clip_score(clip, endless + "woe")


@pytest.mark.parametrize("content", [b"", b"text", FACE.read_bytes()[:200]])
def test_clip_names_a_file_that_is_no_image(clip, tmp_path, content):
    (tmp_path / "frame.png").write_bytes(content)
    with pytest.raises(versa.CannotScore, match=r"frame\.png: not a.* image"):
        clip_score(clip, "a face", tmp_path / "frame.png")


def test_clap_is_the_forward_pass_on_0_to_1(clap):
    processor = transformers.ClapProcessor.from_pretrained(clap)
    audio = {"audio": sample_speech(), "sampling_rate": 48000}
    inputs = processor(text=["a voice"], **audio, return_tensors="pt")
    with torch.no_grad():
        outputs = transformers.ClapModel.from_pretrained(clap)(**inputs)
    expected = (float(outputs.audio_embeds[0] @ outputs.text_embeds[0]) + 1) / 2
    scores = clap_grounding_metric(clap_grounding_setup(clap), sample_speech(), 48000, "a voice")
    assert scores["clap_audio_score"] == pytest.approx(expected, abs=1e-5)


def test_real_nli_ranks_a_faithful_summary_above_a_contradicting_one():
    model = nli_consistency_setup("facebook/bart-large-mnli")
    seen = ["A woman smiles.", "Her voice is cheerful."]
    faithful = nli_consistency_metric(model, "A smiling woman speaks </s> cheerfully.", seen)
    contrary = nli_consistency_metric(model, "A woman scowls and sobs miserably.", seen)
    unload_networks()
    assert faithful == {"nli_consistency_score": 1, "nli_entail_rate": 1, "nli_contra_rate": 0}
    assert contrary == {"nli_consistency_score": 0, "nli_entail_rate": 0, "nli_contra_rate": 1}


def test_nli_in_a_batch_matches_the_pipeline_one_by_one(nli):
    pairs = [("He waves.", "He is glad to see her at last."), ("A long, dull wait.", "No.")]
    pipeline = transformers.pipeline("text-classification", nli, top_k=None, device="cpu")
    for (premise, hypothesis), verdict in zip(
        pairs, nli_consistency_setup(nli).many(pairs), strict=True
    ):
        labelled = pipeline({"text": premise, "text_pair": hypothesis})
        expected = {each["label"].lower(): each["score"] for each in labelled}
        for label in ("entailment", "contradiction"):
            assert verdict[label] == pytest.approx(expected[label], abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "rate"),
    [
        (("entailment", "neutral", "contradiction"), "nli_entail_rate"),
        (("CONTRADICTION", "ENTAILMENT", "NEUTRAL"), "nli_contra_rate"),
    ],
)
def test_nli_labels_come_from_the_config(tmp_path, labels, rate):
    always_first = nli_consistency_setup(save_nli(tmp_path, labels, bias=(99, 0, 0)))
    assert nli_consistency_metric(always_first, "One.", ["Two.", " "])[rate] == 1


def test_nli_refuses_unnamed_labels(tmp_path):
    with pytest.raises(versa.ModelUnavailable, match="LABEL_0, LABEL_1, LABEL_2"):
        nli_consistency_setup(save_nli(tmp_path, [f"LABEL_{index}" for index in range(3)]))


def test_nli_cuts_a_pair_only_on_request(nli):
    arguments = nli_consistency_setup(nli), "x" * 500, ["short", "y" * 20]
    with pytest.raises(ValueError, match="1 of 2 pairs are longer"):
        nli_consistency_metric(*arguments)
    with collect_notes() as notes:
        nli_consistency_metric(*arguments, truncate=True)
    assert notes == ["1 of 2 pairs are longer than the model takes, and were truncated"]


def test_batched_results_equal_single_ones(clip, clap, nli, monkeypatch):
    recipe = [
        {"name": "clip_grounding", "model_tag": clip},
        {"name": "clap_grounding", "model_tag": clap},
        {"name": "nli_consistency", "model_tag": nli},
    ]
    sizes = {}
    for tower in (ClipImage, ClipText, ClapAudio, ClapText, NliClassifier):

        def counted(self, inputs, compute=tower.compute):
            sizes[self.kind] = len(inputs)
            return compute(self, inputs)

        monkeypatch.setattr(tower, "compute", counted)

    def rows(batch_size):
        manifest = EXAMPLE / "manifest.jsonl"
        running = {"batch_size": batch_size, "no_cache": True, "num_workers": 0}
        found = versa.score(recipe, manifest=manifest, **running).rows
        assert not any("errors" in row for row in found)
        return [{key: v for key, v in row.items() if isinstance(v, float)} for row in found]

    batched = rows(8)
    assert sizes == {"clip-image": 2, "clip-text": 2, "clap-audio": 2, "clap-text": 2, "nli": 4}
    assert batched == [pytest.approx(row, abs=1e-5) for row in rows(1)]
    assert sizes["clip-image"] == 1


class Hears:
    def __init__(self, text):
        self.transcribe = lambda clip, language: {"text": text, "language": None}


@pytest.mark.parametrize(
    ("transcript", "heard", "errors", "tokens"),
    [
        ("Who paid for THIS?", "who played for this", 1, 4),
        ("这本书很好", "這本書,很好。", 0, 5),
        ("打开App吧", "打开 map 吧", 1, 4),
        ("本を読む", "本が読む", 1, 4),
        ("Yes.", "no no no", 3, 1),
    ],
)
def test_wer_counts_worked_by_hand(transcript, heard, errors, tokens):
    scores = transcript_wer_metric(Hears(heard), sample_speech(), RATE, transcript)
    assert (scores["asr_errors"], scores["asr_ref_tokens"]) == (errors, tokens)
    assert scores["asr_wer"] == errors / tokens


def test_wer_is_1_for_silence_and_null_without_a_transcript():
    model = transcript_wer_setup(TINY_WHISPER)
    assert transcript_wer_metric(model, np.zeros(RATE), RATE, "hello there")["asr_wer"] == 1
    with pytest.raises(versa.CannotScore, match="no words"):
        transcript_wer_metric(model, sample_speech(), RATE, "''")


@pytest.mark.parametrize(
    ("corpus", "key"),
    [("librispeech-other", "1688-142285-0002"), ("aishell-zh", "BAC009S0150W0073")],
)
def test_wer_on_recordings_tells_their_transcript_from_another(data, corpus, key):
    texts = read_transcripts(data / corpus / "text")
    speech = AudioFile(str(data / corpus / "audio" / f"{key}.flac")).read()
    model = transcript_wer_setup(TINY_WHISPER)
    own, other = (
        transcript_wer_metric(model, speech.samples, speech.rate, text)["asr_wer"]
        for text in (texts[key], next(iter(texts.values())))
    )
    assert own <= 0.4
    assert other >= 0.8
