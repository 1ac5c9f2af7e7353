"""No run deletes, overwrites or mixes a file that is not its own result."""

from pathlib import Path

import pytest
from helpers import read_rows, read_summary

from versa.bin import compare
from versa.results.writer import ResultWriter

PRED = ("--pred", "pred")


@pytest.mark.parametrize("flags", [(), ("--resume",), ("--scoring_mode", "metric")])
def test_files_named_after_the_output_are_kept(clips, run_scorer, flags):
    mine = [Path(f"out.jsonl.{suffix}") for suffix in ("previous", "lock", "corpus")]
    for path in mine:
        path.write_text("mine: all mine\n")
    for _ in range(2):
        assert run_scorer(["level", "length"], *PRED, *flags)[0] == 0
    assert [path.read_text() for path in mine] == ["mine: all mine\n"] * 3
    assert list(Path().glob(".*")) == []


@pytest.mark.parametrize("suffix", ["corpus", "summary.json"])
def test_a_users_file_where_a_result_would_go_is_refused(clips, run_scorer, suffix):
    Path(f"out.jsonl.{suffix}").write_text('{"mine": 1}')
    status, printed = run_scorer(["set_sizes"], *PRED, "--gt", "gt")
    assert (status, "is no part of a result" in printed) == (2, True)
    assert Path(f"out.jsonl.{suffix}").read_text() == '{"mine": 1}'


def test_resume_onto_a_manifest_with_the_same_keys_is_refused(clips, run_scorer):
    lines = "".join(f'{{"key": "{key}.wav", "speaker": "s1"}}\n' for key in "abc")
    Path("out.jsonl").write_text(lines)
    status, printed = run_scorer(["level"], *PRED, "--resume")
    assert (status, "not a result file" in printed) == (2, True)
    assert Path("out.jsonl").read_text() == lines


def test_rows_that_the_first_release_set_aside_are_resumed(clips, toys, run_scorer):
    run_scorer(["level"], *PRED, "--no_cache")
    Path("out.jsonl.previous").write_text("\n" + Path("out.jsonl").read_text())
    Path("out.jsonl").write_text("")
    toys()
    assert run_scorer(["level"], *PRED, "--no_cache", "--resume")[0] == 0
    assert (toys(), len(read_rows("out.jsonl"))) == ([], 3)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_second_run_is_refused_under_any_name(clips, run_scorer, link):
    with ResultWriter(Path("real.jsonl")):
        link(Path("out.jsonl"), "real.jsonl")
        status, printed = run_scorer(["level"], *PRED)
    assert (status, "another run is writing" in printed) == (2, True)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_table_is_written_through_a_link(clips, run_scorer, link):
    run_scorer(["level"], *PRED)
    Path("paper.tex").write_text("stale")
    link(Path("t.tex"), "paper.tex")
    assert compare.main(["out.jsonl", "out.jsonl", "--latex", "t.tex"]) == 0
    assert "tabular" in Path("paper.tex").read_text()


def test_a_result_with_a_very_long_transcript_is_read_back(clips, run_scorer):
    Path("text").write_text("a " + "好" * 170_000 + "\nb x\nc y", encoding="utf-8")
    assert run_scorer(["level", "letters"], *PRED, "--text", "text", "--html", "p.html")[0] == 0
    assert compare.main(["out.jsonl", "out.jsonl"]) == 0


def test_failures_carry_a_code_and_a_side_and_are_counted(clips, run_scorer):
    Path("pred/a.wav").write_text("broken")
    Path("gt/b.wav").unlink()
    run_scorer(["gap"], *PRED, "--gt", "gt")
    assert [row.get("error_codes") for row in read_rows("out.jsonl")] == [
        {"gap": {"code": "unreadable", "side": "prediction"}},
        {"gap": {"code": "missing_input", "side": "reference"}},
        None,
    ]
    entry = read_summary("out.jsonl")["metrics"]["gap_samples"]
    assert entry["failed_by_code"] == {"missing_input": 1, "unreadable": 1}


def test_a_recipes_own_inputs_are_kept_wherever_they_lie(clips, run_scorer):
    Path("egs/sample").mkdir(parents=True)
    Path("gt").rename("egs/sample/gt")
    recipe = {"inputs": {"gt": "egs/sample/gt"}, "metrics": ["gap"]}
    assert run_scorer(recipe, *PRED)[0] == 0
    assert read_rows("out.jsonl")[0]["gap_samples"] == 200


def test_names_are_shown_as_typed(clips, run_scorer, capsys):
    run_scorer(["level"], *PRED)
    names = ["系统\u3000甲", "v\u00a02", "می\u200cشود", "red\x1b[31m"]
    compare.main(
        [*(f"{name}=out.jsonl" for name in names), "--markdown", "t.md", "--latex", "t.tex"]
    )
    for shown in (capsys.readouterr().out, Path("t.md").read_text(encoding="utf-8")):
        assert all(name in shown for name in names[:3])
        assert "\x1b[31m" not in shown
    table = Path("t.tex").read_text(encoding="utf-8")
    assert not any(code in table for code in ("u3000", "xa0", "u200c"))
