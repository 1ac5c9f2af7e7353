"""Rows, summaries, exit statuses, the cache and resuming."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import REPOSITORY, read_rows, read_summary, write_audio

import versa
from versa.bin import cache
from versa.results.writer import ResultWriter

PAIR = ("--pred", "pred", "--gt", "gt")


def test_files_hold_what_python_returns(clips, run_scorer):
    status, printed = run_scorer(["gap", "level"], *PAIR)
    rows, summary = versa.score("recipe.yaml", "pred", "gt")
    assert (status, read_rows("out.jsonl"), read_summary("out.jsonl")) == (0, rows, summary)
    # `gap` zeroes its argument, which must not reach `level`.
    assert list(rows[0].items())[:4] == [
        ("key", "a.wav"),
        ("gap_samples", 200),
        ("gap_fs", 16000),
        ("level", 0.125),
    ]
    assert (summary["format"], summary["items"], summary["missing"]) == (1, 3, [])
    assert "0.2917" in printed
    assert "Results: out.jsonl" in printed
    assert sorted(path.name for path in Path().glob("out*")) == [
        "out.jsonl",
        "out.jsonl.summary.json",
    ]


def test_pair_arrives_at_the_references_rate_with_a_note(clips):
    write_audio(Path("pred/a.wav"), np.tile([0.1, -0.1], 400), 8000)
    row = versa.score(["gap", "level"], "pred", "gt").rows[0]
    assert (row["gap_fs"], row["gap_samples"], row["level_fs"]) == (16000, 200, 8000)
    assert row["notes"] == {"input": "the prediction is at 8000 Hz and the reference at 16000 Hz"}


def test_exit_statuses(clips, run_scorer):
    assert run_scorer(["level"], *PAIR, "--strict")[0] == 0
    Path("pred/c.wav").unlink()
    assert run_scorer(["level"], *PAIR)[0] == 2
    assert run_scorer(["level"], *PAIR, "--subset")[0] == 0
    assert run_scorer(["level"], *PAIR, "--subset", "--strict")[0] == 1
    Path("gt/c.wav").unlink()
    Path("gt/a.wav").write_text("broken")
    assert run_scorer(["level", "gap"], *PAIR)[0] == 0
    Path("gt/b.wav").write_text("broken")
    status, printed = run_scorer(["level", "gap"], *PAIR)
    assert (status, "gap failed on 2 of 2 items" in printed) == (1, True)


def test_run_without_any_value_does_not_exit_0(clips, run_scorer):
    Path("text").write_text("a\nb\nc")
    assert run_scorer(["letters"], "--pred", "pred", "--text", "text")[0] == 1


def test_no_match_leaves_out_paired_metrics_but_not_whole_set_ones(clips, run_scorer):
    Path("gt").rename("old")
    for index in range(5):
        write_audio(Path(f"gt/other{index}.wav"), [0.1, -0.1])
    Path("pred/d.wav").touch()
    status, printed = run_scorer(["gap", "level", "set_sizes"], *PAIR, "--no_match")
    assert (status, "leaves out gap" in printed) == (0, True)
    entry = read_summary("out.jsonl")["metrics"]["size_gap"]
    assert (entry["value"], entry["scored"], entry["failed"], entry["ci95"]) == (2, 3, 1, None)
    assert yaml.safe_load(Path("out.jsonl.corpus").read_text()) == {"size_gap": 2}
    assert "0 bytes" in read_rows("out.jsonl")[3]["errors"]["set_sizes"]
    assert run_scorer(["set_sizes"], *PAIR)[0] == 0


def test_metric_mode_gives_the_same_files(clips, run_scorer):
    Path("gt/b.wav").unlink()
    run_scorer(["gap", "level"], *PAIR, "--no_cache")
    expected = read_rows("out.jsonl"), read_summary("out.jsonl")
    assert run_scorer(["gap", "level"], *PAIR, "--no_cache", "--scoring_mode", "metric")[0] == 0
    assert (read_rows("out.jsonl"), read_summary("out.jsonl")) == expected


def test_cache_goes_by_content_and_options(clips, toys):
    versa.score(["level"], "pred")
    assert len(toys()) == 3
    shutil.copytree("pred", "copy")
    write_audio(Path("copy/a.wav"), [0.75, -0.75])
    assert versa.score(["level"], "copy").rows[0]["level"] == 0.75
    assert len(toys()) == 1
    versa.score([{"name": "level", "gain": 2}], "pred")
    assert len(toys()) == 3
    versa.score(["level"], "pred", cache_folder="other")
    assert len(toys()) == 3


def test_no_cache_still_shares_within_a_run(clips, toys):
    shutil.copy("pred/a.wav", "pred/twin.wav")
    for _ in range(2):
        versa.score(["level"], "pred", no_cache=True)
        assert len(toys()) == 3
    assert not Path("cache").exists()


def test_damaged_or_unwritable_cache_costs_only_time(clips, toys, caplog):
    expected = versa.score(["level"], "pred")
    first, second, _ = Path("cache").rglob("*.npz")
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes().replace(b"0.", b"9."))
    toys()
    assert versa.score(["level"], "pred") == expected
    assert len(toys()) == 2
    assert versa.score(["level"], "pred", cache_folder="pred/a.wav") == expected
    assert caplog.text.count("Cannot write to the cache") == 1


def test_models_get_distinct_misses_in_batches_of_like_length(toys):
    arrays = [np.full(length, 0.1) for length in (50, 10, 40, 20, 10, 14)]
    rows = versa.score(["length"], arrays, fs=8000, batch_size=4).rows
    assert [row["length"] for row in rows] == [50, 10, 40, 20, 10, None]
    assert rows[-1]["errors"] == {"length": "unlucky length"}
    assert [event for event in toys() if "," in event] == ["batch [10, 14, 20]", "batch [40, 50]"]
    versa.score(["length"], arrays, fs=8000)
    assert set(toys()) == {"batch [14]"}


def test_resume_computes_only_what_is_missing_changed_or_failed(clips, toys, run_scorer):
    def resume(recipe):
        toys()
        run_scorer(recipe, *PAIR, "--no_cache", "--resume")
        return sorted(toys())

    assert resume(["level"]) == ["level"] * 3
    whole = Path("out.jsonl").read_bytes()
    Path("out.jsonl").write_bytes(whole[:-20])
    assert resume(["level"]) == ["level"]
    assert Path("out.jsonl").read_bytes() == whole
    Path("gt/a.wav").rename("away.wav")
    assert resume(["level", "gap"]) == ["gap"] * 2
    Path("away.wav").rename("gt/a.wav")
    write_audio(Path("pred/c.wav"), [0.75, -0.75])
    assert resume(["level", "gap"]) == ["gap", "gap", "level"]
    assert resume([{"name": "level", "gain": 2}]) == ["level"] * 3
    assert [row["level"] for row in read_rows("out.jsonl")] == [0.25, 0.5, 1.5]
    assert "gap_samples" not in read_rows("out.jsonl")[0]


def test_refused_run_leaves_the_old_files(clips, run_scorer):
    run_scorer(["level"], *PAIR)
    before = read_rows("out.jsonl"), read_summary("out.jsonl")
    assert run_scorer(["exotic"], *PAIR)[0] == 2
    with ResultWriter(Path("out.jsonl")):
        status, printed = run_scorer(["level"], *PAIR)
    assert (status, "another run is writing" in printed) == (2, True)
    Path("pred/c.wav").unlink()
    Path("gt/c.wav").unlink()
    status, printed = run_scorer(["level"], *PAIR, "--resume")
    assert (status, "such as 'c.wav'" in printed) == (2, True)
    assert (read_rows("out.jsonl"), read_summary("out.jsonl")) == before
    run_scorer(["level"], *PAIR)
    assert len(read_rows("out.jsonl")) == 2


@pytest.mark.parametrize("target", ["recipe.yaml", "wav.scp", "pred/a.wav", "link"])
def test_inputs_are_never_overwritten(clips, run_scorer, target):
    Path("wav.scp").write_text("a pred/a.wav")
    Path("link").symlink_to("wav.scp")
    status, printed = run_scorer(["level"], "--pred", "wav.scp", "--output_file", target)
    assert (status, "would overwrite the input" in printed) == (2, True)


def test_page_over_a_clip_is_refused_before_scoring(clips, toys, run_scorer):
    status, printed = run_scorer(["level"], "--pred", "pred", "--html", "pred/a.wav")
    assert (status, "would overwrite the input" in printed, toys()) == (2, True, [])


def test_page_that_cannot_be_written_is_refused_before_scoring(clips, toys, run_scorer):
    status, printed = run_scorer(["level"], "--pred", "pred", "--html", "pred/a.wav/new/page.html")
    assert (status, "not a writable folder" in printed, toys()) == (2, True, [])


def test_recipes_own_inputs_and_fields_files_are_kept(clips, run_scorer):
    Path("text").write_text("a hello")
    recipe = {"inputs": {"pred": "pred", "text": "text"}, "metrics": ["level"]}
    assert "would overwrite the input" in run_scorer(recipe, "--html", "text")[1]
    Path("m.csv").write_text("key,au_text,au_csv\na,A smile,text")
    _, printed = run_scorer(["au_alignment"], "--manifest", "m.csv", "--output_file", "text")
    assert "would overwrite the input" in printed
    assert Path("text").read_text() == "a hello"


@pytest.mark.parametrize(("old", "status"), [('{"a": 1}', 2), ('{"ke', 0), ('{"key": "a.w', 0)])
def test_resume_tells_a_cut_first_row_from_other_json(clips, run_scorer, old, status):
    Path("out.jsonl").write_text(old)
    assert run_scorer(["level"], "--pred", "pred", "--resume")[0] == status


def test_stored_formats_of_version_1_still_serve(clips, toys, run_scorer):
    stored = REPOSITORY / "test" / "formats"
    shutil.copytree(stored / "cache-v1", "cache")
    shutil.copy(stored / "results-v1.jsonl", "out.jsonl")
    for flags in (["--no_cache", "--resume"], []):
        run_scorer(["level"], "--pred", "pred", *flags)
        assert toys() == []
        assert [row["level"] for row in read_rows("out.jsonl")] == [0.125, 0.25, 0.5]
    old = json.loads((stored / "results-v1.jsonl.summary.json").read_text())["metrics"]["level"]
    del old["ci95"]  # Three clips get Student's interval, which is wider.
    assert old.items() <= read_summary("out.jsonl")["metrics"]["level"].items()


def test_cache_keeps_within_its_limit_and_can_be_cleared(toys, monkeypatch, capsys):
    monkeypatch.setenv("VERSA_CACHE_LIMIT_GB", str(10 * 4096 / 1e9))
    arrays = [np.full(9, index / 50) for index in range(25)]
    versa.score(["level"], arrays, fs=8000, num_workers=0)
    assert 9 <= len(list(Path("cache").rglob("*.npz"))) <= 10
    toys()
    versa.score(["level"], arrays[-3:], fs=8000)
    assert toys() == []
    Path("cache/mine.txt").write_text("not versa's")
    Path("cache/ctranslate2-v4.5.0").mkdir()
    assert cache.main(["clear"]) == 0
    assert "0.0 MB in 0 entries" in capsys.readouterr().out
    assert {path.name for path in Path("cache").iterdir()} == {"mine.txt", "ctranslate2-v4.5.0"}
