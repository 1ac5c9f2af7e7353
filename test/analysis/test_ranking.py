"""URGENT's ranking."""

import json
from pathlib import Path

import pytest
from helpers import read_rows, read_summary
from made_results import pesq_rows, write_results

import versa
from versa.analysis.compare.ranking import dense_ranks, mean_ranks
from versa.bin import compare

# The worked example of the challenge's rules: each system's ranks, and its overall one.
EXAMPLE = {
    "Noisy": ("66 54555 15 33", 4.200),
    "Baseline": ("55 45444 44 54", 4.425),
    "1": ("11 66666 66 66", 4.750),
    "2": ("44 33333 43 45", 3.750),
    "3": ("33 22222 12 22", 2.125),
    "4": ("22 11111 11 11", 1.250),
}
CATEGORIES = {"a": [0, 1], "b": [2, 3, 4, 5, 6], "c": [7, 8], "d": [9, 10]}


def overall(by_metric):
    return {each["system"]: each["overall"] for each in mean_ranks(by_metric, CATEGORIES)}


def test_the_challenges_example():
    ranks = {
        metric: {name: int(own.replace(" ", "")[metric]) for name, (own, _) in EXAMPLE.items()}
        for metric in range(11)
    }
    assert overall(ranks) == {name: value for name, (_, value) in EXAMPLE.items()}
    # Its example does not rank ties densely, though its rules say so. By hand, that gives:
    dense = {key: dense_ranks({n: -rank for n, rank in own.items()}) for key, own in ranks.items()}
    expected = [("4", 1.25), ("3", 2.125), ("2", 3.5), ("Baseline", 4.175), ("Noisy", 4.2)]
    assert list(overall(dense).items()) == [*expected, ("1", 4.375)]


RECIPE = {
    "metrics": ["level", {"name": "level", "prefix": "half", "gain": 0.5}],
    "ranking": {"Loud & <clear>": ["level", "half_level"]},
}


def test_compare_shows_it_in_every_format(clips, run_scorer, capsys):
    Path("gt/c.wav").unlink()
    assert run_scorer(RECIPE, "--pred", "quiet=gt", "--pred", "loud=pred")[0] == 0
    formats = [
        part for name in ("json", "markdown", "latex", "html") for part in (f"--{name}", name)
    ]
    assert compare.main(["out.quiet.jsonl", "out.loud.jsonl", *formats]) == 0
    ranking = json.loads(Path("json").read_text())["ranking"]
    assert [(each["system"], each["overall"]) for each in ranking] == [
        ("out.loud", 1),
        ("out.quiet", 2),
    ]
    assert "out.quiet is ranked with the worst result on some items" in capsys.readouterr().out
    assert "| out.loud | 1.000 | 1.000 |" in Path("markdown").read_text()
    assert r"System & Overall rank & Loud \& \textless{}clear" in Path("latex").read_text()
    assert "Loud &amp; &lt;clear&gt;" in Path("html").read_text()

    compare.main(["out.quiet.jsonl", "out.loud.jsonl", "--metrics", "level"])
    assert "Not the official ranking: it leaves out half_level" in capsys.readouterr().out


@pytest.mark.parametrize("ranking", [{"a": ["levle"]}, {"a": ["level_fs"]}, ["level"]])
def test_a_wrong_ranking_is_refused(clips, run_scorer, ranking):
    status, printed = run_scorer({"metrics": ["level"], "ranking": ranking}, "--pred", "pred")
    assert (status, "ranking" in printed) == (2, True)


def test_failing_on_hard_clips_wins_no_rank(tmp_path):
    def result(name, values):
        path = write_results(tmp_path / name, pesq_rows(values))
        ranking = {"ranking": {"Quality": ["pesq"]}}
        return versa.Results(read_rows(path), read_summary(path) | ranking)

    found = versa.compare({"cheat": result("a", [None, 3.1]), "fair": result("b", [2.1, 3.0])})
    assert [rank["system"] for rank in found["ranking"]] == ["fair", "cheat"]
