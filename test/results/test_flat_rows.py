"""Flat rows, added up as ESPnet's scripts do it."""

import json
from pathlib import Path

import pytest
from helpers import REPOSITORY, read_rows, read_summary

import versa
from versa.bin import aggregate_results, scorer
from versa.results.reader import read_results

pytestmark = pytest.mark.usefixtures("clips")

FLAT = ("--row_format", "flat")
EDITS = ("insert", "delete", "replace", "equal")


def aggregate(*files):
    """Written from the description of aggregate_eval.py, with each of its demands."""
    rows = []
    for line in (line for file in files for line in Path(file).read_text().splitlines()):
        line = line.replace("'", '"').replace("inf", "Infinity").replace("nan", "0.0")
        rows.append(json.loads(line))
    averages, tags = {}, set()
    for name in (name for name in rows[0] if name != "key" and "text" not in name):
        assert all(type(row[name]) in (int, float) for row in rows), name
        averages[name] = sum(row[name] for row in rows)
        if "wer" in name or "cer" in name:
            tag, _, _ = name.split("_")
            tags.add(tag)
        else:
            averages[name] /= len(rows)
    for rate in (f"{tag}_{unit}" for tag in tags for unit in ("wer", "cer")):
        insert, delete, replace, equal = (averages[f"{rate}_{edit}"] for edit in EDITS)
        averages[rate] = (insert + delete + replace) / (delete + replace + equal)
    return averages, rows


def test_hostile_names_and_texts_add_up_to_the_summary(run_scorer):
    Path("text").write_text("a it's a banana\nb infinite nan\nc one two three\n")
    Path("hyp").write_text("a it's banana\nb infinite nan\nc one too three\n")
    recipe = [
        {"name": "level", "prefix": "power_info"},
        {"name": "text_wer", "prefix": "my_big", "text_cleaner": "none"},
        {"name": "text_wer", "prefix": "mean", "pooling": "mean"},
        "letters",
    ]
    assert run_scorer(recipe, "--pred", "pred", "--text", "text", "--hyp", "hyp", *FLAT)[0] == 0
    averages, rows = aggregate("out.jsonl")
    assert averages["poWER_info_level"] == pytest.approx((0.125 + 0.25 + 0.5) / 3)
    assert averages["my-big-TEXT_wer"] == 2 / 8
    assert (
        averages["mean_TEXT_WER"] == read_summary("out.jsonl")["metrics"]["mean_text_wer"]["value"]
    )
    assert averages["left_out_per_item"] == 0
    assert [row["my_big_ref_text"] for row in rows[:2]] == ["it's a banana", "infinite nan"]
    # A pooled rate has only its counts there, since the mean of rates would be another number.
    assert "vowel_share" not in averages
    assert averages["letters"] == (13 + 12 + 13) / 3


def test_chinese_has_words_too(run_scorer):
    Path("text").write_text("a 今天下雨\n", encoding="utf-8")
    Path("hyp").write_text("a 明天下雨\n", encoding="utf-8")
    _, printed = run_scorer(["text_wer"], "--text", "text", "--hyp", "hyp", *FLAT)
    averages, _ = aggregate("out.jsonl")
    assert averages["TEXT_wer"] == averages["TEXT_cer"] == 1 / 4
    assert "text_wer counts characters in the 1 items" in printed


def test_espnets_jobs_with_a_failure(monkeypatch, capsys):
    monkeypatch.setenv("VERSA_ROW_FORMAT", "flat")
    Path("recipe.yaml").write_text("[level, gap]")
    Path("pred/c.wav").write_bytes(b"")
    Path("whole").write_text("".join(f"{key} gt/{key}.wav\n" for key in "abc"))
    for job, keys in ((1, "a"), (2, "bc")):
        for side in ("pred", "gt"):
            Path(f"{side}.{job}").write_text("".join(f"{k} {side}/{k}.wav\n" for k in keys))
        flags = (
            f"--pred pred.{job} --score_config recipe.yaml --output_file D/result.{job}.txt "
            f"--cache_folder D/cache --gt whole --io soundfile --use_gpu false --gt gt.{job}"
        )
        assert scorer.main(flags.split()) == 0
    warnings = capsys.readouterr().err
    assert "LEFT OUT of the flat rows, because a metric failed: 1 of 2" in warnings
    assert "drop level, gap from the recipe" in warnings
    averages, _ = aggregate("D/result.1.txt", "D/result.2.txt")
    assert averages == {"level": (0.125 + 0.25) / 2, "gap_samples": 200, "left_out_per_item": 1 / 2}
    assert read_summary("D/result.2.txt")["flat"]["left_out"] == ["c"]

    assert aggregate_results.main(["--logdir", "D", "--nj", "2", "--output_file", "all"]) == 0
    assert read_summary("all")["metrics"]["level"]["failed"] == 1


def test_resume_and_compare_see_the_full_rows(run_scorer, toys):
    Path("pred/c.wav").rename("c.wav")
    Path("pred/c.wav").write_bytes(b"")
    run_scorer(["level"], "--pred", "pred", "--no_cache", *FLAT)
    versa.score(["level"], "gt", output_file="other")
    (flat, _) = versa.compare("out.jsonl", "other")["values"]
    assert (flat["scored"], flat["failed"]) == (2, 1)

    Path("c.wav").replace("pred/c.wav")
    toys()
    for flags in (FLAT, ()):
        assert run_scorer(["level"], "--pred", "pred", "--no_cache", "--resume", *flags)[0] == 0
        assert len(read_rows("out.jsonl")) == 3
    assert toys() == ["level"]
    assert "input" in read_rows("out.jsonl")[0]
    assert not Path("out.jsonl.details.jsonl").exists()


def test_flat_rows_without_their_details_are_refused(run_scorer):
    run_scorer(["level"], "--pred", "pred", *FLAT)
    Path("out.jsonl.details.jsonl").write_text("my notes")
    status, printed = run_scorer(["level"], "--pred", "pred", *FLAT)
    assert (status, "is no part of a result" in printed) == (2, True)
    Path("out.jsonl.details.jsonl").unlink()
    with pytest.raises(versa.Refusal, match=r"Keep out\.jsonl\.details\.jsonl"):
        versa.compare("out.jsonl", "out.jsonl")


def test_a_value_that_only_some_items_have_is_left_out_and_named(run_scorer):
    Path("m.csv").write_text("key,kind\na,x\nb,y\nc,y\n")
    recipe = ["gap", {"name": "level", "when": {"kind": "x"}}]
    _, printed = run_scorer(recipe, "--pred", "pred", "--gt", "gt", "--manifest", "m.csv", *FLAT)
    assert aggregate("out.jsonl")[0] == {"gap_samples": 200, "left_out_per_item": 0}
    assert "The flat rows lack level" in printed


def test_a_metric_that_fails_a_whole_job_is_named(run_scorer):
    recipe = ["level", {"name": "gap", "channels": 1}]
    status, printed = run_scorer(recipe, "--pred", "pred", "--gt", "gt", "--num_workers", 0, *FLAT)
    assert (status, list(aggregate("out.jsonl")[0])) == (1, ["level", "left_out_per_item"])
    assert "The flat rows lack gap_samples, which failed on every item" in printed


def test_a_misspelt_variable_is_refused(run_scorer, monkeypatch, capsys):
    monkeypatch.setenv("VERSA_ROW_FORMAT", "falt")
    with pytest.raises(SystemExit):
        run_scorer(["level"], "--pred", "pred")
    assert "$VERSA_ROW_FORMAT must be full or flat, not 'falt'" in capsys.readouterr().err


def test_flat_rows_of_format_1_are_read_with_their_details_and_protocol():
    stored = REPOSITORY / "test" / "formats" / "flat-results-v1.jsonl"
    result = read_results(stored)
    # By hand: one error in four words, and none in two. The third item has no transcript.
    assert (
        aggregate(stored)[0]["TEXT_wer"] == result.summary["metrics"]["text_wer"]["value"] == 1 / 6
    )
    assert [bool(row.errors) for row in result.rows.values()] == [False, False, True]
    assert result.summary["protocol"]["figures"]["WER"]["key"] == "text_wer"
