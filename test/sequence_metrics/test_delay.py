import numpy as np
import pytest
import soundfile
from helpers import RATE, sample_speech
from pair_helpers import coded_pair, delayed, toolkit_cases, with_noise, with_notes

from versa.errors import CannotScore
from versa.sequence_metrics.delay import delay_metric
from versa.utterance_metrics.stoi import stoi_metric


@pytest.mark.parametrize("count", [0, 1, -7, 320, -4000, 12000])
@pytest.mark.parametrize("snr_db", [30, -5])
def test_a_kept_waveform_gives_the_exact_delay(count, snr_db):
    pred, gt = coded_pair()
    inverted = -with_noise(delayed(pred, count), snr_db)
    assert with_notes(delay_metric, inverted, gt, RATE) == ({"delay_ms": count / 16}, "")


def test_a_long_recording_may_open_with_silence():
    gt = np.pad(sample_speech(), (30 * RATE, RATE))
    assert delay_metric(delayed(gt, 800), gt, RATE) == {"delay_ms": 50}


def test_neural_codecs_are_followed_without_their_waveform(data):
    for pred, gt, _ in toolkit_cases(data):
        own, shifted = (delay_metric(delayed(pred, n), gt, RATE)["delay_ms"] for n in (0, 1234))
        assert shifted - own == pytest.approx(1234 / 16, abs=2)


def test_a_delay_is_noted_only_where_removing_it_helps(data):
    folder, noted = data / "mushra-codecs", []
    preds, gts = (
        dict(line.split() for line in (folder / name).read_text().splitlines())
        for name in ("wav.scp", "ref.scp")
    )
    for key in sorted(preds)[:24]:
        (pred, rate), (gt, _) = (soundfile.read(folder / paths[key]) for paths in (preds, gts))
        plain, notes = with_notes(stoi_metric, pred, gt, rate, compensate_delay=False)
        gain = stoi_metric(pred, gt, rate)["stoi"] - plain["stoi"]
        noted.append("compensate_delay" in notes)
        assert noted[-1] == (gain > 0.03), key
    assert any(noted)


def test_unrelated_clips_have_no_delay():
    with pytest.raises(CannotScore, match="no shift"):
        delay_metric(sample_speech("ferry"), sample_speech("bakery"), RATE)
