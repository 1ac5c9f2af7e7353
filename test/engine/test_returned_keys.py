"""Functions that declare no outputs. The expected values are worked by hand."""

import numpy as np
import pytest
from helpers import RATE, read_rows

import versa

CLIPS = [np.full(RATE, level) for level in (0.125, 0.25, 0.5, 0.75)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def uneven(pred_x):
    if pred_x[0] < 0.2:
        raise versa.CannotScore("too quiet", code="silent")
    return {"first": pred_x[0]} | ({"late": 2 * pred_x[0]} if pred_x[0] > 0.3 else {})


def counts(entry):
    return entry["value"], entry["scored"], entry["failed"], entry["not_applicable"]


@pytest.mark.parametrize("num_workers", [0, 2])
def test_a_key_that_appears_late_is_pooled_and_earlier_rows_are_counted(num_workers):
    _, summary = versa.score(
        [uneven], CLIPS, fs=RATE, output_file="out.jsonl", num_workers=num_workers
    )
    assert counts(summary["metrics"]["first"]) == (0.5, 3, 1, 0)
    assert counts(summary["metrics"]["late"]) == (1.25, 2, 1, 1)
    assert [row["first"] for row in read_rows("out.jsonl")] == [None, 0.25, 0.5, 0.75]


def test_batches_give_the_summary_of_one_run():
    scorer = versa.Scorer([uneven], fs=RATE)
    for clip in CLIPS:
        scorer([clip])
    assert scorer.summary()["metrics"] == versa.score([uneven], CLIPS, fs=RATE).summary["metrics"]


def test_each_item_is_scored_once():
    seen = []

    def counted(pred_x):
        seen.append(pred_x[0])
        return {"one": 1}

    versa.score([counted], CLIPS, fs=RATE)
    assert seen == [0.125, 0.25, 0.5, 0.75]


def test_text_under_a_key_of_numbers_fails_that_item():
    def mixed(pred_x):
        return {"value": "loud" if pred_x[0] > 0.6 else pred_x[0]}

    rows, summary = versa.score([mixed], CLIPS[1:], fs=RATE)
    assert counts(summary["metrics"]["value"]) == (0.375, 2, 1, 0)
    assert rows[2]["error_codes"]["mixed"]["code"] == "invalid_result"
