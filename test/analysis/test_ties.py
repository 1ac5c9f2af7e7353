"""Ties, rounding noise and few items: none may pass for evidence."""

import numpy as np
import pytest
from helpers import read_summary
from made_results import pesq_rows, wer_row, write_results
from scipy import stats

import versa
from versa.report.compare.markdown import as_markdown

BASE = np.linspace(1.5, 3.5, 200)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def column_file(name, key, values, **fields):
    rows = [
        {"key": f"u{at:03d}", key: value, "input": {n: each[at] for n, each in fields.items()}}
        for at, value in enumerate(np.asarray(values).tolist())
    ]
    return write_results(f"{name}.jsonl", rows)


def wer_file(name, insertions):
    rows = [
        wer_row(f"u{at}", 0, 10) | {"fwhisper_wer_insert": int(n)}
        for at, n in enumerate(insertions)
    ]
    return write_results(f"{name}.jsonl", rows)


def passes(*files, fail_on="worse", **margin):
    return versa.compare(*files, fail_on=fail_on, margin=margin)["gate"]["passed"]


@pytest.mark.parametrize("loops", [1, 5, 6, 7, 9, 20])
@pytest.mark.parametrize("copies", [1, 3, 9])
def test_a_few_loops_among_ties_fail_the_gate(loops, copies):
    old, new = wer_file("old", [0] * 200), wer_file("new", [200] * loops + [0] * (200 - loops))
    assert not passes(old, *[new] * copies, fwhisper_wer=0.01)
    assert passes(old, *[new] * copies, fwhisper_wer=0.1) == (loops == 1)
    assert passes(new, old)


def test_ties_leave_the_p_value_exact():
    files = wer_file("old", [0] * 200), wer_file("new", [200] * 6 + [0] * 194)
    (found,) = versa.compare(*files)["comparisons"]
    assert (found["p"], found["rests_on"]) == (2 / 2**6, 6)


def test_small_changes_elsewhere_do_not_hide_the_loops():
    old, new = np.random.default_rng(0).integers(0, 2, (2, 200))
    new[:3] = 200
    assert not passes(wer_file("old", old), wer_file("new", new), fwhisper_wer=0.01)


def test_ties_in_means_passes_and_speakers():
    lost = np.arange(200) < 4
    assert not passes(column_file("a", "pesq", BASE), column_file("b", "pesq", BASE - lost))
    key = "judge_accuracy"
    assert not passes(column_file("a", key, [1] * 200), column_file("b", key, 1 - lost))
    speakers = (np.arange(200) // 10).tolist()
    old, new = (
        column_file(name, "pesq", BASE - drop * (np.arange(200) < 30), speaker=speakers)
        for name, drop in (("a", 0), ("b", 0.4))
    )
    (failure,) = versa.compare(old, new, fail_on="worse")["gate"]["failures"]
    assert "3 of the 20 speakers" in failure["reason"]


def test_a_drop_that_was_tested_and_may_be_chance_passes():
    noise = 0.2 * (-1) ** np.arange(200) - 0.01
    assert passes(column_file("a", "pesq", BASE), column_file("b", "pesq", BASE + noise))


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("pesq", BASE, BASE - 1e-7),
        ("pesq", BASE, BASE + 1e-7),
        ("pesq", BASE, BASE.astype(np.float32) * np.float32(1 - 3e-7)),
        ("si_snr", 10 * (BASE - 2.5), 10 * (BASE - 2.5) - 1e-5),
        ("mcd", 0 * BASE, 0 * BASE + 1e-7),
    ],
)
def test_rounding_noise_is_equal(key, old, new):
    files = column_file("a", key, old), column_file("b", key, new)
    found = versa.compare(*files, all_pairs=True, fail_on="worse")
    (contrast,) = found["comparisons"]
    assert (contrast["delta"], contrast["p"], contrast["verdict"]) == (0, 1, "undecided")
    assert found["gate"]["passed"]
    assert all(value["best"] for value in found["values"])
    assert [place["rank"] for place in found["leaderboard"]["metrics"][key]] == [1, 1]
    assert [each["mean_rank"] for each in found["leaderboard"]["mean_ranks"]] == [1.5, 1.5]
    if old.any():
        assert passes(*files, fail_on="unproven")
        assert "| equal |" in as_markdown(found)


def test_rounding_noise_adds_no_weight_to_one_real_change():
    new = BASE + 1e-7 + (np.arange(200) == 0)
    found = versa.compare(column_file("a", "pesq", BASE), column_file("b", "pesq", new))
    assert found["comparisons"][0]["p"] == 1


def test_small_differences_of_small_values_count_even_beside_a_diverged_system():
    values = {"a": 1e-8 * BASE, "b": 1.01e-8 * BASE, "c": 1e6 * BASE, "d": 1e7 * BASE}
    files = [column_file(name, "loss", each) for name, each in values.items()]
    found = versa.compare(files, better={"loss": "lower"})
    assert [each["verdict"] for each in found["comparisons"]] == ["worse"] * 3


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        # Newcombe (1998), Statistics in Medicine 17, table III, method 10: both systems pass,
        # only the new one, only the old one, and neither.
        ((36, 12, 2, 0), [0.0569, 0.3404]),
        ((20, 12, 2, 16), [0.0562, 0.3292]),
        ((35, 14, 0, 1), [0.1461, 0.4175]),
        ((0, 30, 0, 0), [0.8395, 1]),
        ((54, 0, 0, 0), [-0.0664, 0.0664]),
        ((53, 0, 0, 1), [-0.0729, 0.0729]),
        # By hand, Wilson's bound for none of six is 1.96 ** 2 / (6 + 1.96 ** 2).
        ((0, 0, 0, 6), [-0.3903, 0.3903]),
    ],
)
def test_the_difference_of_two_rates_of_passes(table, expected):
    old, new = (np.repeat(each, table) for each in ([1, 0, 1, 0], [1, 1, 0, 0]))
    files = column_file("a", "judge_accuracy", old), column_file("b", "judge_accuracy", new)
    assert versa.compare(*files)["comparisons"][0]["ci95"] == pytest.approx(expected, abs=1e-4)


def test_no_errors_on_six_clips_are_no_certainty():
    bound = stats.binomtest(0, 60).proportion_ci(method="wilson").high
    file = wer_file("a", [0] * 6)
    assert read_summary(file)["metrics"]["fwhisper_wer"]["ci95"] == pytest.approx([0, bound])
    assert versa.compare(file, file)["comparisons"][0]["ci95"] == pytest.approx([-bound, bound])
    assert not passes(file, file, fail_on="unproven", fwhisper_wer=0.01)
    one_error = read_summary(wer_file("b", [1] + [0] * 5))["metrics"]["fwhisper_wer"]
    assert one_error["ci95"][1] > bound


def test_a_few_clips_get_students_interval_within_the_metrics_range():
    def interval(values):
        return read_summary(write_results("a.jsonl", pesq_rows(values)))["metrics"]["pesq"]["ci95"]

    values = [2.5, 2.6, 2.9]
    assert interval(values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert interval([1.1, 1.2, 1.9])[0] == 1


def test_a_users_column_of_zeros_is_a_rate():
    file = column_file("a", "crashed", [0] * 6)
    found = versa.compare(file, file, better={"crashed": "lower"})
    assert found["values"][0]["ci95"] == pytest.approx([0, 0.3903], abs=1e-4)
