"""How much longer, and how much higher, a prediction is than its reference."""

import math

from numpy.typing import ArrayLike

from versa.io.audio import Clip, unfit
from versa.models.pitch.pyin import Pyin, voiced_median


def duration_ratio_metric(
    pred_x: ArrayLike, gt_x: ArrayLike, fs: int, gt_fs: int | None = None
) -> dict[str, float]:
    """`duration_ratio`: the prediction's length over the reference's, silence included."""
    pred_s = Clip.of(pred_x, fs, "the prediction").duration_s
    gt_s = Clip.of(gt_x, gt_fs or fs, "the reference").duration_s
    return {"duration_ratio": pred_s / gt_s, "pred_duration_s": pred_s, "gt_duration_s": gt_s}


def f0_shift_setup(use_gpu: bool = False) -> Pyin:
    """The pitch tracker: pYIN from 50 to 500 Hz, on a grid of 0.1 semitone."""
    return Pyin()


def f0_shift_metric(
    model: Pyin, pred_x: ArrayLike, gt_x: ArrayLike, fs: int, gt_fs: int | None = None
) -> dict[str, float]:
    """`f0_shift_semitones`: the prediction's median F0 above the reference's.

    Raises:
        CannotScore: Either clip has no voiced frame.
    """
    scores = {}
    sides = (("gt", "reference", gt_x, gt_fs or fs), ("pred", "prediction", pred_x, fs))
    for side, name, samples, rate in sides:
        f0_hz = model.one(Clip.of(samples, rate, f"the {name}"))["f0_hz"]
        if (median_hz := voiced_median(f0_hz)) is None:
            raise unfit("unvoiced", name)
        scores[f"{side}_f0_median_hz"] = median_hz
        scores[f"{side}_voiced_share"] = float((f0_hz > 0).mean())
    shift = 12 * math.log2(scores["pred_f0_median_hz"] / scores["gt_f0_median_hz"])
    return {"f0_shift_semitones": shift, **scores}
