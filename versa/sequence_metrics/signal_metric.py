"""Signal-to-distortion ratios, in decibels, for one source.

Each is the energy of the prediction's part that the reference explains, over that of the rest.
SDR (BSS Eval version 3, Vincent et al. 2006) lets a 512-tap filter act on the reference, and
SI-SNR (Le Roux et al. 2019) only a gain. Means are not removed.
"""

import numpy as np
from numpy.typing import ArrayLike

from versa.io.audio import Samples, require_sound, unfit
from versa.models.alignment import aligned, checked_pair

FILTER_TAPS = 512
CEILING_DB = 100.0


def signal_metric(
    pred_x: ArrayLike, gt_x: ArrayLike, fs: int = 16000, compensate_delay: bool = False
) -> dict[str, float | None]:
    """`sdr` and `si_snr`: -100 to 100 dB, higher is better. Identical signals give 100.

    With one source, `sar` and `ci_sdr` equal `sdr`; `sir` is infinite, and so is None.

    Args:
        compensate_delay: Remove a constant delay between the pair first.

    Raises:
        CannotScore: Either clip is silent or no longer than the filter, or their lengths differ
            by more than the tolerance.
    """
    pred, gt = checked_pair(pred_x, gt_x, fs)
    require_sound(gt, "reference")
    require_sound(pred, "prediction")
    pred, gt = aligned(pred, gt, compensate_delay, harmless_delay_s=0)
    if len(gt.samples) <= FILTER_TAPS:
        raise unfit("too_short", "pair", f"{len(gt.samples)} samples, over {FILTER_TAPS} needed")
    sdr = _ratio_db(pred.samples, gt.samples, FILTER_TAPS)
    si_snr = _ratio_db(pred.samples, gt.samples, taps=1)
    return {"sdr": sdr, "sir": None, "sar": sdr, "si_snr": si_snr, "ci_sdr": sdr}


def _ratio_db(pred: Samples, gt: Samples, taps: int) -> float:
    pred = np.pad(pred, (0, taps - 1))
    autocorrelation = np.correlate(np.pad(gt, (0, taps - 1)), gt)
    lags = np.arange(taps)
    best_filter = np.linalg.solve(
        autocorrelation[np.abs(lags[:, None] - lags)], np.correlate(pred, gt)
    )
    # Subtracting energies instead would lose precision on band-limited audio.
    target = np.convolve(gt, best_filter)
    distortion = pred - target
    with np.errstate(divide="ignore"):
        ratio_db = 10 * np.log10((target @ target) / (distortion @ distortion))
    return float(np.clip(ratio_db, -CEILING_DB, CEILING_DB))
