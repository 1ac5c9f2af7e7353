"""The length rule and the delay rule of every metric that compares a pair sample by sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import ArrayLike

from versa.dsp.delay import Delay, find_delay
from versa.errors import CannotScore
from versa.io.audio import Clip, Samples, is_silent, require_duration, unfit
from versa.models.base import Model
from versa.notes import note

# Also catches a rate given in kHz.
MIN_RATE = 4000
# Lengths may differ by the smaller of these two; the share is of the longer signal.
LENGTH_TOLERANCE_S = 0.25
LENGTH_TOLERANCE_SHARE = 0.1
# Less than a codec's frame is cut without a note.
UNNOTED_CUT_S = 0.02
# Spectrograms place a delay only to within a few milliseconds.
_CLEAR_INEXACT_DELAY_S = 0.007
# An offset is noted if it costs half a decibel, and is more than rounding to 16 bits leaves.
_OFFSET_SHARE, _MIN_OFFSET = 0.1, 1e-4


def checked_pair(pred_x: ArrayLike, gt_x: ArrayLike, fs: int) -> tuple[Clip, Clip]:
    return checked_clip(pred_x, fs, "the prediction"), checked_clip(gt_x, fs, "the reference")


def checked_clip(samples: ArrayLike, fs: int, name: str) -> Clip:
    clip = Clip.of(samples, fs, name)
    if fs < MIN_RATE:
        raise CannotScore(
            f"the sample rate is {fs} Hz, and at least {MIN_RATE} Hz is needed",
            code="unsupported_rate",
        )
    return clip


def require_reference(gt: Clip, min_duration_s: float) -> None:
    """Refuse a reference that is silent, or too short for a speech metric."""
    if is_silent(gt.samples):
        raise unfit("too_little_speech", "reference", "it is silent")
    require_duration(gt, "reference", min_duration_s)


def aligned(
    pred: Clip,
    gt: Clip,
    compensate_delay: bool,
    harmless_delay_s: float = 0.001,
    offset_counts: bool = True,
) -> tuple[Clip, Clip]:
    """The pair on its common length, with any delay removed or noted, and a DC offset noted.

    Raises:
        CannotScore: The lengths differ by more than the tolerance.
    """
    shift = delay_to_remove(pred, gt, compensate_delay, harmless_delay_s)
    require_like_lengths(pred, gt, shift)
    note_cut(pred, gt, shift)
    moved = shifted(pred, gt, shift)
    length = min(len(clip.samples) for clip in moved)
    cut_pred, cut_gt = (Clip(clip.samples[:length], gt.rate) for clip in moved)
    for whole, cut, side in ((pred, cut_pred, "prediction"), (gt, cut_gt, "reference")):
        if is_silent(cut.samples) and not is_silent(whole.samples):
            raise unfit("silent", side, "on the pair's common length")
    if offset_counts:
        note_offset(cut_pred.samples, cut_gt.samples)
    return cut_pred, cut_gt


def note_offset(pred: Samples, gt: Samples) -> None:
    """Nobody hears a constant, but it counts as error wherever means are not removed."""
    if is_silent(pred) or is_silent(gt):
        return
    gain = (pred - pred.mean()) @ (gt - gt.mean()) / (len(gt) * gt.var())
    error = pred - gain * gt
    offset = error.mean()
    if abs(offset) > _MIN_OFFSET and (share := offset**2 / (error**2).mean()) > _OFFSET_SHARE:
        note(
            f"a DC offset makes up {share:.0%} of the waveform's error: the prediction's mean is "
            f"{pred.mean():.4f} and the reference's {gt.mean():.4f}"
        )


def require_like_lengths(pred: Clip, gt: Clip, delay: int = 0) -> None:
    tolerance = length_tolerance(pred, gt)
    if length_difference(pred, gt, delay) > tolerance:
        tolerated = f"{tolerance / gt.rate:.2f} s is tolerated"
        raise unfit("length_mismatch", "pair", f"{lengths_of(pred, gt)}; {tolerated}")


def delay_to_remove(
    pred: Clip, gt: Clip, compensate_delay: bool, harmless_delay_s: float = 0.001
) -> int:
    """The delay in samples if it is to be compensated, or else 0. Either way it is noted."""
    delay = DelayFinder().one((pred, gt))
    if delay is None:
        if compensate_delay:
            note("no delay was compensated: the two signals are too unlike to find one")
        return 0
    size_s = abs(delay["samples"]) / gt.rate
    described = f"{size_s * 1000:.4g} ms {'late' if delay['samples'] > 0 else 'early'}"
    if compensate_delay:
        if size_s:
            note(f"delay compensated: the prediction was {described}")
        return delay["samples"]
    if size_s > (harmless_delay_s if delay["exact"] else _CLEAR_INEXACT_DELAY_S):
        note(f"the prediction is {described}, which counts against it; see compensate_delay")
    return 0


def shifted(pred: Clip, gt: Clip, delay: int) -> tuple[Clip, Clip]:
    """The pair without the opening samples that only one of them has."""
    if delay > 0:
        return Clip(pred.samples[delay:], pred.rate), gt
    return pred, Clip(gt.samples[-delay:], gt.rate) if delay else gt


def length_difference(pred: Clip, gt: Clip, delay: int = 0) -> int:
    """In samples. A late prediction may be longer by its compensated delay."""
    surplus = len(pred.samples) - len(gt.samples)
    return max(0, surplus - max(0, delay)) if surplus > 0 else -surplus


def length_tolerance(pred: Clip, gt: Clip) -> float:
    """In samples."""
    longer = max(len(pred.samples), len(gt.samples))
    return min(LENGTH_TOLERANCE_S * gt.rate, LENGTH_TOLERANCE_SHARE * longer)


def lengths_of(pred: Clip, gt: Clip) -> str:
    return f"the prediction has {pred.duration_s:.2f} s and the reference {gt.duration_s:.2f} s"


def note_cut(pred: Clip, gt: Clip, delay: int) -> None:
    if length_difference(pred, gt, delay) > UNNOTED_CUT_S * gt.rate:
        note(f"length mismatch: {lengths_of(pred, gt)}; scored on the common length")


@dataclass(frozen=True)
class DelayFinder(Model[tuple[Clip, Clip], Delay | None]):
    """The delay of a prediction behind its reference, at one rate; None if they are not alike."""

    kind: ClassVar[str] = "delay"
    libraries = ("numpy",)
    resamples = False

    def compute(self, inputs: Sequence[tuple[Clip, Clip]]) -> list[Delay | None]:
        return [find_delay(pred.samples, gt.samples, gt.rate) for pred, gt in inputs]
