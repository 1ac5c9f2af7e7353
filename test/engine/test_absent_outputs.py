"""A system must never gain by writing nothing. Every expected rate is counted by hand."""

from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, TINY_WHISPER, read_rows, read_summary, sample_speech, write_audio

import versa
from versa.bin import aggregate_results, compare, errors, scorer
from versa.bin import filter as filter_command

pytestmark = pytest.mark.usefixtures("toys")

# Ten texts of two words, but for the last, which has four.
TEXTS = {f"u{n}": "good morning" for n in range(9)} | {"u9": "see you next week"}
NINE = dict(list(TEXTS.items())[:9])


def save(name, texts):
    Path(name).write_text("".join(f"{key} {text}\n" for key, text in texts.items()))
    return name


def score(hyp, output, *flags):
    inputs = ["--text", save("text", TEXTS), "--hyp", save(f"{output}.hyp", hyp)]
    return scorer.main([*inputs, "--language", "en", "--output_file", output, *flags])


def wer(path):
    return read_summary(path)["metrics"]["text_wer"]["value"]


def test_an_absent_transcript_is_all_deletions(capsys):
    assert score(NINE, "out") == 0
    assert (wer("out"), read_summary("out")["missing"]) == (4 / 22, ["u9"])
    assert read_rows("out")[-1]["text_wer_delete"] == 4
    assert "all deletions" in capsys.readouterr().out
    assert score(NINE, "out", "--strict") == 1
    assert errors.main(["out"]) == 0
    assert "u9: 4 errors in 4" in capsys.readouterr().out


def test_over_a_tenth_is_refused_and_a_subset_is_named_in_every_table(capsys):
    eight = dict(list(TEXTS.items())[:8])
    assert score(eight, "few") == 2
    assert "2 of the test set's 10 items have no output" in (said := capsys.readouterr().err)
    assert ("--subset" in said, Path("few").exists()) == (True, False)
    assert (score(eight, "few", "--subset"), wer("few"), len(read_rows("few"))) == (0, 0, 8)
    assert "Only a subset was scored, 8 of 10" in capsys.readouterr().out
    score(TEXTS, "all")
    files = {flag: f"table.{flag}" for flag in ("markdown", "latex", "html", "methods", "json")}
    capsys.readouterr()
    compare.main(["all", "few", *(x for flag, path in files.items() for x in (f"--{flag}", path))])
    for text in (capsys.readouterr().out, *(Path(path).read_text() for path in files.values())):
        assert "Only a subset" in text
    captions = [line for line in Path("table.latex").read_text().splitlines() if "caption" in line]
    assert captions and all("Only a subset" in line for line in captions)


def test_an_absent_clip_fails_other_metrics_and_is_never_kept():
    for key in TEXTS:
        write_audio(Path("gt", f"{key}.wav"), np.tile([0.5, -0.5], 800))
        if key in NINE:
            write_audio(Path("pred", f"{key}.flac"), np.tile([0.25, -0.25], 800))
    arguments = (["level", "gap", "letters"], "pred", "gt", TEXTS)
    rows, summary = versa.score(*arguments, output_file="out")
    assert (summary["items"], summary["missing"]) == (10, ["u9.wav"])
    assert [summary["metrics"][key]["failed"] for key in ("level", "gap_samples")] == [1, 1]
    assert rows[-1]["error_codes"]["level"] == {"code": "missing_input", "side": "prediction"}
    filter_command.main(["out", "--keep", "vowels > 0", "--output_file", "kept.jsonl"])
    assert len(read_rows("kept.jsonl")) == 9
    write_audio(Path("pred", "u9.flac"), np.tile([0.25, -0.25], 800))
    rows, summary = versa.score(*arguments, output_file="out", resume=True)
    assert (summary["missing"], rows[-1]["key"], rows[-1]["level"]) == ([], "u9.flac", 0.25)


@pytest.mark.parametrize("pred", ["empty.wav", "nowhere.wav", None])
def test_a_listed_clip_that_holds_nothing_is_all_deletions(pred):
    Path("empty.wav").touch()
    records = [
        {
            "key": "a",
            "pred": (sample_speech(), RATE),
            "text": "one two",
            "cache_pred_text": "one two",
        },
        {"key": "b", "pred": pred, "text": "three four five"},
    ]
    recipe = [{"name": "fwhisper_wer", "model_tag": TINY_WHISPER, "language": "en"}]
    rows, summary = versa.score(recipe, manifest=records, num_workers=0)
    entry = summary["metrics"]["fwhisper_wer"]
    assert entry["value"] == 3 / 5
    if pred:
        assert (rows[1]["fwhisper_wer"], entry["scored"], entry["failed"]) == (None, 1, 1)
        assert pred in rows[1]["errors"]["fwhisper_wer"]
    if pred != "empty.wav":
        summary = versa.score(recipe, manifest=records, num_workers=0, subset=True).summary
        assert (summary["metrics"]["fwhisper_wer"]["value"], summary["missing"]) == (0, ["b"])


def test_shards_merge_to_one_run():
    score(NINE, "whole")
    for index in "123":
        assert score(NINE, index, "--shard", f"{index}/3") == 0
    assert aggregate_results.main(["1", "2", "3", "--output_file", "merged"]) == 0
    assert read_rows("merged") == read_rows("whole")
    assert read_summary("merged") | {"inputs": []} == read_summary("whole") | {"inputs": []}


@pytest.mark.parametrize("row_format", ["full", "flat"])
def test_espnets_jobs_each_get_all_the_references(row_format, capsys):
    def merged(*jobs, flags=()):
        for number, keys in enumerate(jobs, start=1):
            own = {f"u{digit}": TEXTS[f"u{digit}"] for digit in keys}
            assert score(own, f"result.{number}.txt", "--row_format", row_format) == 0
        return aggregate_results.main(["--logdir", ".", "--nj", "2", "--scoredir", "all", *flags])

    assert (merged("0123", "456789"), wer("all/result.jsonl")) == (0, 0)
    assert "subset" not in read_summary("all/result.jsonl")
    assert (merged("0123", "45678"), wer("all/result.jsonl")) == (0, 4 / 22)
    assert errors.main(["all/result.jsonl"]) == 0
    assert merged("0123", "4567") == 2
    assert "--subset" in capsys.readouterr().err
    assert (merged("0123", "4567", flags=["--subset"]), wer("all/result.jsonl")) == (0, 0)


def test_the_gate_fails_a_system_that_lost_an_output():
    score(TEXTS, "old")
    score(NINE, "new")
    gate = versa.compare("old", "new", fail_on="worse", margin={"text_wer": 0.4, "text_cer": 0.4})
    assert "lacks, 1 items" in gate["gate"]["failures"][0]["reason"]


def test_one_named_file_and_a_reference_that_is_a_prompt_are_not_absent_outputs(clips):
    assert versa.score(["gap"], "pred/a.wav", "gt").summary["items"] == 1
    records = [{"key": key, "pred": f"pred/{key}.wav", "prompt": "c"} for key in "ab"]
    recipe = [{"name": "gap", "against": "prompt"}]
    assert versa.score(recipe, gt="gt", manifest=records).summary["missing"] == []
