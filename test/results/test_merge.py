import ast
from pathlib import Path

import pytest
from helpers import read_rows, read_summary

from versa.bin import aggregate_results

INPUTS = ("--pred", "pred", "--gt", "gt", "--text", "text", "--subset")
RECIPE = ["level", "gap", "letters"]


@pytest.fixture
def whole(clips, run_scorer):
    """One run's files, with a failure and a missing key, and the same run as shards 1 to 3."""
    Path("text").write_text("a hello\nb be\nc why\nz gone")
    Path("gt/b.wav").unlink()
    for index in (1, 2, 3):
        run_scorer(RECIPE, *INPUTS, "--shard", f"{index}/3", "--output_file", index)
    run_scorer(RECIPE, *INPUTS)
    return read_rows("out.jsonl"), read_summary("out.jsonl")


def merge(*parts):
    return aggregate_results.main([*parts, "--output_file", "merged"])


def test_shards_in_any_order_give_the_files_of_one_run(whole):
    assert merge("3", "1", "2") == 0
    assert (read_rows("merged"), read_summary("merged")) == whole


def test_split_lists_give_the_summary_of_one_run(whole, run_scorer):
    for name, keys in (("ab", "ab"), ("c", "c")):
        Path("list").write_text("".join(f"{key}.wav pred/{key}.wav\n" for key in keys))
        run_scorer(RECIPE, *INPUTS[2:], "--pred", "list", "--output_file", name)
    merge("ab", "c")
    assert read_summary("merged") | {"inputs": []} == whole[1] | {"inputs": []}


def test_parts_that_do_not_belong_together_are_refused(whole, run_scorer, capsys):
    def refusal(*parts):
        assert merge(*parts) == 2
        return capsys.readouterr().err

    assert "not among the files: 2/3" in refusal("1", "3")
    assert "'a.wav' is in both 1 and out.jsonl" in refusal("1", "out.jsonl")
    louder = [{"name": "level", "gain": 2}, *RECIPE[1:]]
    run_scorer(louder, *INPUTS, "--shard", "2/3", "--output_file", "2")
    assert "scored level differently: gain (1.0 and 2.0)" in refusal("1", "2", "3")
    Path("2.summary.json").unlink()
    assert "finish it with --resume" in refusal("1", "2", "3")
    assert aggregate_results.main(["1", "3", "--output_file", "3"]) == 2
    assert not Path("merged").exists()


def test_scored_clip_is_kept_and_text_is_no_score(whole, capsys):
    assert aggregate_results.main(["out.jsonl", "--output_file", "pred/a.wav"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    Path("1").write_text(Path("1").read_text().replace('"level": 0.125', '"level": "n/a"'))
    assert merge("1", "2", "3") == 2
    assert "1: the level of 'a.wav' is not a number" in capsys.readouterr().err


@pytest.mark.parametrize(("shard", "message"), [("0/2", "count from 1"), ("1/4", "only 3 items")])
def test_impossible_shard_is_refused(clips, run_scorer, shard, message):
    status, printed = run_scorer(["level"], "--pred", "pred", "--shard", shard)
    assert (status, message in printed) == (2, True)


def test_public_toolkits_files_and_flags(toys):
    def row(key, wrong, right, similarity):
        counts = {"delete": 0, "insert": 0, "replace": wrong, "equal": right}
        listed = ", ".join(f'"whisper_wer_{edit}": {count}' for edit, count in counts.items())
        rest = f'"spk_similarity": {similarity}, "sir": Infinity, "ref_text": "x", "nisqa": 3'
        return f'{{"key": "{key}", {listed}, {rest}}}\n'

    Path("result.1.txt").write_text(row("a", 1, 0, 0.5) + '{"key": "b"}\n')
    Path("result.2.txt").write_text(row("c", 0, 9, 0.7) + row("d", 0, 10, -9))
    assert aggregate_results.main(["--logdir", ".", "--nj", "2", "--scoredir", "score"]) == 0
    averages = Path("score/avg_result.txt").read_text().splitlines()
    assert sorted(averages) == ["nisqa: 3.0", "spk_similarity: 0.6", "whisper_wer: 0.05"]
    lines = Path("score/utt_result.txt").read_text().splitlines()
    assert [ast.literal_eval(line)["key"] for line in lines] == list("abcd")
    assert read_summary("score/result.jsonl")["metrics"]["spk_similarity"]["failed"] == 2
