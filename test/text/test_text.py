import json
import unicodedata

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st

from versa.corpus_metrics.error_rates import error_rates
from versa.text.normalizers import choose_normalizer


def scored(reference, hypothesis, cleaner="auto", language=None, detected=None):
    return error_rates(
        "x", reference, {"text": hypothesis, "language": detected}, cleaner, language
    )


def totals(scores, rate):
    counts = [scores[f"x_{rate}_{edit}"] for edit in ("delete", "insert", "replace", "equal")]
    if counts == [None] * 4:
        return None, None
    delete, insert, replace, equal = counts
    return delete + insert + replace, delete + replace + equal


def test_worked_cases(shared):
    lines = (shared / "cases" / "wer.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    for case in map(json.loads, lines):
        scores = scored(
            case["reference"], case["hypothesis"], case["normalisation"], case["language"]
        )
        for rate, unit in (("wer", "word"), ("cer", "char")):
            errors, length = case[f"{unit}_errors"], case[f"ref_{unit}s"]
            assert totals(scores, rate) == (errors, length), case["id"]
            assert scores[f"x_{rate}"] == (errors / length if length else None), case["id"]


@pytest.mark.parametrize(
    ("language", "reference", "hypothesis"),
    [
        ("en", "SEVENTY ONE COLOURS", "71 colors."),
        ("en-GB", "It’s Mr. Lee’s", "it's mister lee's"),
        ("en", "He said ‘some more’ (twice) & left", "he said some more twice and left"),
        ("en", "[cough] well <unk> then", "Well, then."),
        ("en", "Well, I wonder... 3.5 or so…", "well i wonder 3.5 or so"),
        ("en", 'Hello <break time="1s"/> there', "hello there"),
        ("zh", "这本书很好看。", "這本書 很好看"),
        (None, "播放Loft音乐", "播放 loft 音樂"),
        ("de", "Es kostet 5 %, um acht.", "es kostet 5% um acht"),
        ("tr", "IŞIK İstanbul'da", "ışık istanbul da"),
        ("fa", "می\u200cروم", "میروم"),
        ("fr", "cafe\u0301", "Café"),
    ],
)
def test_auto_forgives_what_is_only_spelling(language, reference, hypothesis):
    assert scored(reference, hypothesis, language=language)["x_cer"] == 0


@pytest.mark.parametrize(
    ("language", "reference", "hypothesis"),
    [
        ("hi", "किताब", "कुताब"),
        (None, "किताब", "कुताब"),
        ("en", "the word किताब", "the word कुताब"),
        ("th", "ไม้", "ไม่"),
        ("vi", "mà", "má"),
        ("de", "um acht", "acht"),
        ("es", "5 €", "5 $"),
        ("en", "go (if you can) home", "go home"),
        ("ja", "発見", "发见"),
    ],
)
def test_auto_loses_no_letter_or_sign(language, reference, hypothesis):
    assert scored(reference, hypothesis, language=language)["x_cer"] > 0


@pytest.mark.parametrize(
    ("language", "reference", "detected", "name"),
    [
        ("zh", "abc", "en", "chinese_folded"),
        (None, "这本书", "ja", "chinese_folded"),
        (None, "um acht", "de", "any_script"),
        (None, "good day", "zh", "english"),
        (None, "it’s late", None, "english"),
        (None, "déjà vu", None, "any_script"),
    ],
)
def test_result_names_its_normaliser(language, reference, detected, name):
    assert scored(reference, "", language=language, detected=detected)["x_normalizer"] == name


def test_whisper_cleaners_are_openais():
    # Transformers carries OpenAI's normalisers, and the model carries its spelling table.
    from transformers.models.whisper import english_normalizer as peer

    with open(hf_hub_download("openai/whisper-tiny", "normalizer.json")) as file:  # noqa: PTH123
        english = peer.EnglishTextNormalizer(json.load(file))
    text = "The cause? I dunno, kinda (grey): Dr. O'Neil’s £2.50, twenty-first naïve theatre!"
    for name, expected in (("whisper_en", english), ("whisper_basic", peer.BasicTextNormalizer())):
        assert choose_normalizer(name, "en", "")(text) == " ".join(expected(text).split())


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(max_size=30), st.text(max_size=30), st.sampled_from(["en", "zh", "tr", "hi", None]))
def test_counts_add_up_for_any_text(reference, hypothesis, language):
    scores = scored(reference, hypothesis, language=language)
    assert totals(scores, "cer")[1] == len(scores["ref_text"])
    kept = sum(scores[f"x_cer_{edit}"] for edit in ("insert", "replace", "equal"))
    assert kept == len(scores["x_hyp_text"])
    decomposed = unicodedata.normalize("NFD", reference)
    assert totals(scored(reference, decomposed, language=language), "cer")[0] == 0
