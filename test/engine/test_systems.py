"""Several systems from Python."""

from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, read_summary

import versa


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def peak(pred_x):
    return float(abs(pred_x).max())


def clips(level):
    return [np.full(RATE, level)] * 2


def test_each_system_gets_its_own_results_and_file():
    systems = {"old": clips(0.25), "new/one": clips(0.5)}
    results = versa.score_systems([peak], systems, fs=RATE, output_file="out.jsonl")
    assert [each.column("peak").tolist() for each in results.values()] == [[0.25] * 2, [0.5] * 2]
    assert read_summary("out.new_one.jsonl")["metrics"]["peak"]["value"] == 0.5
    assert versa.compare(results)["comparisons"][0]["delta"] == 0.25


def test_systems_of_a_text_recipe_are_transcripts():
    systems = {"right": {"a": "one two"}, "wrong": {"a": "one three"}}
    results = versa.score_systems(["text_wer"], systems, text={"a": "one two"}, language="en")
    assert [each.rows[0]["text_wer"] for each in results.values()] == [0, 0.5]


def test_nothing_is_scored_if_a_later_system_is_refused():
    systems = {"good": clips(0.25), "bad": Path("nowhere")}
    with pytest.raises(versa.Refusal, match="nowhere"):
        versa.score_systems([peak], systems, fs=RATE, output_file="out.jsonl")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize(
    ("systems", "further", "message"),
    [(["a", "b"], {}, "dict by name"), ({"a": "a"}, {"pred": "b"}, "same for every system")],
)
def test_misuse_is_refused(systems, further, message):
    with pytest.raises(versa.Refusal, match=message):
        versa.score_systems([peak], systems, **further)


def test_a_system_may_give_audio_and_text_and_share_a_generator():
    systems = {name: {"pred": clips(0.5), "hyp": ["a b", name]} for name in "cd"}
    texts = (text for text in ("a b", "c"))
    results = versa.score_systems([peak, "text_wer"], systems, fs=RATE, text=texts, language="en")
    assert [each.column("text_wer").tolist() for each in results.values()] == [[0, 0], [0, 1]]
