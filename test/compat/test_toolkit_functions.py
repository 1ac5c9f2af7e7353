"""The public toolkit's `scorer_shared` functions, called as its scripts call them."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import read_rows

from versa import scorer_shared as toolkit

RECIPE = [{"name": "level", "gain": 2}, {"name": "gap"}, {"name": "letters"}]
WAVE = np.tile([0.25, -0.25], 50)


def test_modules_that_lack_their_input_are_left_out(toys, caplog):
    modules = toolkit.load_score_modules(RECIPE, use_gt=False)
    assert list(modules) == ["level"]
    assert modules["level"]["module"].__name__ == "level"
    assert modules["level"]["args"]["gain"] == 2
    assert "Leaving out gap, which needs --gt" in caplog.text
    assert toolkit.load_score_modules([{"name": "length"}])["length"]["model"](WAVE, 8000) == 100
    with pytest.raises(AssertionError):
        toolkit.load_score_modules([])


def test_one_utterance(toys):
    modules = toolkit.load_score_modules(RECIPE, use_gt_text=True)
    scores = toolkit.use_score_modules(modules, WAVE[:60], WAVE, 8000, text="hello")
    assert (scores["level"], scores["gap_samples"], scores["letters"]) == (0.5, 40, 5)
    scores = toolkit.use_score_modules(modules, WAVE, None, 8000)
    assert (scores["gap_samples"], list(scores["errors"])) == (None, ["gap", "letters"])
    with pytest.raises(NotImplementedError):
        toolkit.use_score_modules({"other": {"module": print}}, WAVE, None, 8000)
    file = io.StringIO()
    rows = toolkit.process_cache_info([("k", WAVE, WAVE, 8000, "a")], modules, file)
    assert (rows[0]["key"], rows[0]["level"], json.loads(file.getvalue())) == ("k", 0.5, rows[0])


@pytest.mark.parametrize("mode", ["kaldi", "soundfile", "dir"])
def test_lists(clips, toys, mode):
    for side in ("pred", "gt"):
        Path(f"{side}.scp").write_text("".join(f"{key} {side}/{key}.wav\n" for key in "abc"))
    suffix = "" if mode == "dir" else ".scp"
    pred, gt = (toolkit.audio_loader_setup(side + suffix, mode) for side in ("pred", "gt"))
    rate, samples = toolkit.load_audio(next(iter(pred.values())), mode)
    assert (rate, toolkit.wav_normalize(samples).max()) == (16000, 0.125)
    Path("pred/b.wav").write_text("broken")
    modules = toolkit.load_score_modules(RECIPE)
    for resume in (False, True):
        rows = toolkit.list_scoring(pred, modules, gt, None, "out.jsonl", mode, resume=resume)
    assert len(toys()) == 4
    assert [row["level"] for row in rows] == [0.25, None, 1]
    assert read_rows("out.jsonl") == rows
    assert toolkit.load_summary(rows)["level"] == 0.625
    assert toolkit.find_files("gt")["a.wav"] == "gt/a.wav"


@pytest.mark.parametrize("prefix", ["", "other_"])
def test_summary_pools_rates_and_sums_their_counts(prefix):
    key = f"{prefix}whisper_wer"
    rows = [
        {key: rate, f"{key}_replace": wrong, f"{key}_equal": right, f"{key}_delete": 0}
        | {f"{key}_insert": 0, "key": "k", "sir": float("inf"), "ref_text": "words"}
        for rate, wrong, right in ((1.0, 1, 0), (0.0, 0, 9))
    ]
    summary = toolkit.load_summary(rows)
    assert (summary[key], summary[f"{key}_equal"]) == (0.1, 9)
    assert not {"key", "sir", "ref_text"} & set(summary)
