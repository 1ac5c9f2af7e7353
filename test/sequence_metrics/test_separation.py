import numpy as np
import pytest
from helpers import RATE, sample_speech
from pair_helpers import delayed, with_noise, with_notes

from versa import CannotScore
from versa.dsp.permutation import best_permutation
from versa.sequence_metrics.separation import separation_metric

A, B, C = SOURCES = [sample_speech(key)[4000:20000] for key in ("library", "storm", "window")]


def estimates_of(sources):
    """Each with its neighbour, an echo, noise and an offset; the first one comes last."""
    made = [
        with_noise(own + 0.3 * delayed(other, 5) + 0.2 * delayed(own, 40), 20, seed) + 0.002
        for seed, (own, other) in enumerate(zip(sources, sources[1:] + sources[:1], strict=True))
    ]
    return made[1:] + made[:1]


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (1, (12.10795, None, 19.97104, None, 19.97104, [0])),
        (2, (8.56912, 8.31370, 10.31428, 10.88121, 20.08937, [1, 0])),
        (3, (8.31513, 12.09384, 9.99540, 10.49717, 20.23533, [2, 0, 1])),
    ],
)
def test_equals_mir_eval_and_fast_bss_eval(count, expected):
    """From fast_bss_eval 0.1.4's si_sdr, and mir_eval 0.8.2's bss_eval_sources."""
    sources = SOURCES[:count]
    mixture = sum(sources) if count > 1 else None
    scores = separation_metric(estimates_of(sources), sources, RATE, mixture, remove_offset=False)
    names = ("si_sdr", "si_sdri", "sdr", "sir", "sar", "permutation")
    assert scores == {
        f"sep_{name}": pytest.approx(value, abs=1e-4) if isinstance(value, float) else value
        for name, value in zip(names, expected, strict=True)
    }


def test_perfect_estimates_reach_the_ceiling_and_the_mixture_gains_nothing():
    perfect = separation_metric([B, 0.5 * A], [A, B], RATE)
    assert list(perfect.values()) == [100, None, 100, 100, 100, [1, 0]]
    unseparated = separation_metric([A + B, A + B], [A, B], RATE, A + B)
    assert unseparated["sep_si_sdri"] == pytest.approx(0)


def test_a_mixture_that_is_the_reference_gives_no_improvement():
    scores, note = with_notes(separation_metric, [A + B], [A], RATE, A)
    assert scores["sep_si_sdri"] is None
    assert "the mixture is the same signal" in note


def test_a_small_difference_in_length_is_cut_and_noted():
    first, second = estimates_of([A, B])
    scores, note = with_notes(separation_metric, [np.pad(first, (0, 800)), second], [A, B], RATE)
    assert scores == separation_metric([first, second], [A, B], RATE)
    assert "estimate 1 of 2 1.05 s; scored on the common length" in note


@pytest.mark.parametrize(
    ("estimates", "references", "mixture", "code", "reason"),
    [
        ([A], [A, B], None, "missing_input", "has 1 sources and the reference 2"),
        ([A, B, C], [A, B], None, "missing_input", "has 3 sources and the reference 2"),
        ([], [], None, "missing_input", "has 0 sources"),
        (A, [A], None, "invalid_audio", "a list of signals"),
        ([A, B[:8000]], [A, B], None, "length_mismatch", "estimate 2 of 2 has 0.50 s"),
        ([A, B], [A, B], A[:8000], "length_mismatch", "the mixture has 0.50 s"),
        ([0 * A, B], [A, B], None, "silent", "estimate 1 of 2 is silent"),
        ([A, B], [A, 0 * B], None, "silent", "reference 2 of 2 is silent"),
        ([A, B], [A, B], 0 * A, "silent", "the mixture is silent"),
        ([A, B], [A, -0.5 * A], None, "invalid_audio", "references 1 and 2 are the same"),
        ([A[:900], B[:900]], [A[:900], B[:900]], None, "too_short", "over 1024 needed"),
    ],
)
def test_failures_name_their_cause(estimates, references, mixture, code, reason):
    with pytest.raises(CannotScore, match=reason) as failure:
        separation_metric(estimates, references, RATE, mixture)
    assert failure.value.code == code


def test_the_best_order_is_not_the_greedy_one():
    # By hand, in dB: the first estimate has 3.5 and -3.5, the second 2.9 and under -20.
    a, b, noise = np.eye(3)
    assert best_permutation([1.5 * a + b, 1.4 * a + 0.1 * b + noise], [a, b]) == [1, 0]


def test_a_silent_or_shorter_signal_still_gets_its_place():
    assert best_permutation([0 * A, C[:9000], A], [A, B, C]) == [2, 0, 1]
    assert best_permutation([B, A], [A, 0 * B]) == [1, 0]


def test_a_delay_and_an_offset_are_no_errors():
    sources = SOURCES[:2]
    estimates = [each - each.mean() for each in estimates_of(sources)]
    moved = [np.pad(each, (320, 0)) + 0.02 for each in estimates]
    expected = separation_metric(estimates, sources, RATE, sum(sources))
    scores = separation_metric(moved, sources, RATE, sum(sources))
    assert scores == {key: pytest.approx(value, abs=0.01) for key, value in expected.items()}
