import numpy as np
import pytest
from scipy import stats

from versa import F1, Mean, Ratio
from versa.results.rows import Row
from versa.results.tally import Tally
from versa.stats.intervals import pooled_interval
from versa.stats.reductions import from_json, to_json


def summarise(reduction, rows):
    tally = Tally("step", None, from_json(to_json(reduction)), {})
    for row in rows:
        tally.add(Row(row))
    return tally.entry()


def test_ratio_pools_counts_and_keeps_empty_references():
    rows = [{"errors_made": 1, "words": 1}, {"errors_made": 0, "words": 9}]
    rate = Ratio(["errors_made"], ["words"])
    assert summarise(rate, rows)["value"] == 1 / 10
    assert summarise(rate, [*rows, {"errors_made": 3, "words": 0}])["value"] == 4 / 10
    assert summarise(rate, [{"errors_made": 3, "words": 0}] * 2)["value"] is None


def test_f1_from_counts():
    # By hand: precision 10/14 and recall 1 give 5/6.
    rows = [{"h": 1, "f": int(index < 4), "m": 0} for index in range(10)]
    assert summarise(F1("h", "f", "m"), rows)["value"] == pytest.approx(5 / 6)


def test_nulls_are_counted_and_never_averaged():
    rows = [
        {"x": 3},
        {"x": None},
        {"x": None, "errors": {"step": "why"}},
        {"errors": {"other": ""}},
    ]
    entry = summarise(Mean("x"), rows)
    counts = [entry[name] for name in ("scored", "failed", "not_applicable")]
    assert (entry["value"], entry["ci95"], counts) == (3, None, [1, 1, 2])


def test_interval_agrees_with_scipy_and_ignores_order():
    generator = np.random.default_rng(1)
    words = generator.integers(1, 40, 400)
    errors = generator.binomial(words, generator.beta(1, 6, 400))
    peer = stats.bootstrap(
        (errors, words),
        lambda e, w, axis: e.sum(axis) / w.sum(axis),
        paired=True,
        method="percentile",
        random_state=0,
    )
    terms = np.column_stack([errors, words]).astype(float)
    interval = pooled_interval(terms)
    assert interval == pytest.approx(peer.confidence_interval, abs=0.15 * peer.standard_error)
    assert pooled_interval(terms[::-1]) == interval


def test_interval_covers_the_truth_even_for_ten_items():
    generator = np.random.default_rng(2)
    samples = (np.column_stack([generator.normal(size=10), np.ones(10)]) for _ in range(1000))
    covered = np.mean([low < 0 < high for low, high in map(pooled_interval, samples)])
    assert 0.93 <= covered <= 0.97
