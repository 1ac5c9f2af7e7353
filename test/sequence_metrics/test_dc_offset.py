import numpy as np
import pytest
from helpers import RATE
from pair_helpers import with_notes

import versa

# Over whole periods, these two tones and a constant are orthogonal. The hum is 20 dB down.
TONE, HUM = (
    peak * np.sin(2 * np.pi * hz * np.arange(RATE) / RATE) for peak, hz in ((0.1, 440), (0.01, 50))
)


def test_an_offset_is_removed_unless_it_is_to_be_kept():
    # By hand: the tone's power is 0.005, the hum's 0.00005 and the offset's 0.0004.
    pair = TONE + HUM + 0.02, TONE, RATE
    scores = versa.signal_metric(*pair)
    assert scores["si_snr"] == pytest.approx(20)
    assert scores["sdr"] == pytest.approx(versa.signal_metric(TONE + HUM, TONE, RATE)["sdr"])
    scores, notes = with_notes(versa.signal_metric, *pair, remove_offset=False)
    assert scores["si_snr"] == pytest.approx(10 * np.log10(0.005 / 0.00045))
    assert "DC offset makes up 89%" in notes


@pytest.mark.parametrize("metric", ["signal_metric", "mr_stft", "urgent_sdr", "separation"])
def test_only_an_offset_that_one_side_lacks_is_noted(metric):
    pairs = [(0.02, 0), (0, 0.02), (0.02, 0.02), (0.001, 0)]
    pred = [TONE + HUM + offset for offset, _ in pairs]
    gt = [TONE + offset for _, offset in pairs]
    rows = versa.score([metric], pred, gt, fs=RATE, num_workers=0).rows
    assert ["DC offset" in str(row.get("notes")) for row in rows] == [True, True, False, False]
