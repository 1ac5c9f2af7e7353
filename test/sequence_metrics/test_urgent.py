"""URGENT's metrics. test_peer_values.py holds each to a peer without ../shared."""

import numpy as np
import pystoi
import pytest
from helpers import RATE
from pair_helpers import coded_pair, delayed, protocol_cases, with_notes

import versa
from versa.dsp.mel_cepstrum import mel_cepstra

PRED, GT = (x[4000:20000] for x in coded_pair())
NAMES = ("urgent_lsd", "urgent_mcd", "urgent_sdr", "urgent_pesq")


def value(name, pred, gt, rate=RATE):
    if name == "urgent_pesq":
        pytest.importorskip("pesq")
    # The protocols give `estoi` this option, which is the default of the challenge's own variants.
    options = {"compensate_delay": False} if name == "estoi" else {}
    return getattr(versa, f"{name}_metric")(pred, gt, rate, **options)[name]


@pytest.mark.parametrize("name", [*NAMES, "estoi"])
def test_equals_the_challenges_code(data, name):
    # These have all three rates, and two of them a delay.
    cases = protocol_cases(data, "urgent2025")
    for pred, gt, rate, expected in (cases[index] for index in (0, 2, 4)):
        wanted = expected[name.removeprefix("urgent_")]
        assert value(name, pred, gt, rate) == pytest.approx(wanted, abs=1e-3)


def test_dnsmos_equals_the_challenges_code_where_the_length_is_rounded_down(data):
    pred, _, rate, expected = protocol_cases(data, "urgent2025")[3]
    assert 0 < len(pred) * RATE / rate % 1 < 0.5
    scores = versa.urgent_dnsmos_metric(versa.urgent_dnsmos_setup(), pred, rate)
    assert scores["dnsmos_ovrl"] == pytest.approx(expected["dnsmos_ovrl"], abs=1e-3)


def test_estoi_keeps_a_delay_and_a_peak_over_full_scale_as_pystoi_does():
    pred = 1.5 * delayed(PRED, 320) / np.abs(PRED).max()
    expected = pystoi.stoi(GT, pred, RATE, extended=True)
    assert value("estoi", pred, GT) == pytest.approx(expected, abs=1e-6)


def test_mel_cepstra_of_a_spectrum_that_the_model_can_fit():
    # By hand: the log power 2 * (0.5 + 0.3 cos(w)) on the axis w of an all-pass filter's phase.
    delay = np.exp(-1j * np.linspace(0, np.pi, 513))
    warped = np.angle((delay - 0.42) / (1 - 0.42 * delay))
    periodogram = np.exp(2 * (0.5 + 0.3 * np.cos(warped)))
    assert mel_cepstra(periodogram[None], 3, 0.42)[0] == pytest.approx([0.5, 0.3, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "best"), [("urgent_lsd", 0), ("urgent_mcd", 0), ("urgent_sdr", 50)]
)
def test_gain_is_forgiven_and_silence_is_not(name, best):
    assert value(name, -0.3 * GT, GT) == pytest.approx(best, abs=1e-3)
    assert abs(value(name, 0 * GT, GT) - best) > 2 * abs(value(name, PRED, GT) - best)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("pred", "gt", "codes"),
    [
        (PRED[:8000], GT, {"length_mismatch"}),
        (PRED[:400], GT[:400], {"too_short"}),
        (PRED, 0 * GT, {"silent", "too_little_speech"}),
    ],
    ids=["half", "short", "silent-reference"],
)
def test_a_crash_or_an_error_code_of_the_original_is_a_failure(name, pred, gt, codes):
    with pytest.raises(versa.CannotScore) as failure:
        value(name, pred, gt)
    assert failure.value.code in codes


@pytest.mark.parametrize("name", ["urgent_mcd", "urgent_pesq"])
def test_a_rate_that_the_challenge_does_not_define(name):
    with pytest.raises(versa.CannotScore, match="at 11025 Hz, and URGENT defines") as failure:
        value(name, PRED, GT, 11025)
    assert failure.value.code == "unsupported_rate"


def test_a_delay_is_noted_and_removed_only_on_request():
    late = np.pad(PRED, (800, 0))
    scores, note = with_notes(versa.urgent_sdr_metric, late, GT, RATE)
    assert scores["urgent_sdr"] < 0
    assert "50 ms late" in note
    compensated = versa.urgent_sdr_metric(late, GT, RATE, compensate_delay=True)
    assert compensated == versa.urgent_sdr_metric(PRED, GT, RATE)
