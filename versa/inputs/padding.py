"""Splitting a training loop's padded batches into clips without padding."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from versa.errors import Refusal
from versa.io.audio import as_array
from versa.io.shapes import is_array, is_clip_list, require_batch, time_first

# A codec's output may be a few frames longer or shorter than its input.
_SLACK_S = 0.1
# The hop of a spectrogram or codec is more samples than this.
_LEAST_HOP = 64

logger = logging.getLogger(__name__)


def listed_clips(batch: Any, name: str) -> list[Any]:
    """Return the clips of a batch that is not an array. A single clip counts as a batch."""
    if isinstance(batch, (str, bytes, Mapping)) or not isinstance(batch, Iterable):
        return [batch]
    clips = list(batch)
    if is_clip_list(clips):
        return clips
    if len(clips) == 2 and any(np.count_nonzero(np.array(np.shape(c)) > 1) > 1 for c in clips):
        raise Refusal(f"{name} holds a batch and a number: give its rate as `fs`")
    return [tuple(clips)]


def clips_in(batch: Any, name: str) -> list[Any]:
    """Each clip of a list or an array. Arrays come back with time as their first axis."""
    if not is_array(batch):
        clips = listed_clips(batch, name)
        return [time_first(as_array(each)) if is_array(each) else each for each in clips]
    array = as_array(batch)
    require_batch(array.shape, name)
    return [time_first(clip) for clip in (array if array.ndim > 1 else [array])]


def unpadded(
    pred: Any, gt: Any, lengths: Any, gt_lengths: Any, fs: int | None, gt_fs: int | None
) -> tuple[list[Any], list[Any] | None]:
    """Return the predictions and the references without their padding.

    `lengths` also cuts references that are padded to the predictions' length.
    """
    preds, gts = clips_in(pred, "pred"), None if gt is None else clips_in(gt, "gt")
    if gts is not None and len(gts) != len(preds):
        raise Refusal(f"pred has {len(preds)} clips, but gt has {len(gts)}")
    if not preds or (lengths is None and gt_lengths is None):
        return preds, gts
    if fs is None:
        raise Refusal("a batch with lengths needs its sample rate: pass fs=...")
    gt_fs = gt_fs or fs
    counts = None if lengths is None else _in_samples(lengths, preds, "lengths", fs)
    if gts is not None and gt_lengths is not None:
        gts = _cut(gts, _in_samples(gt_lengths, gts, "gt_lengths", gt_fs))
    elif gts is not None and counts is not None:
        # References of different lengths are not padded, so they get no tolerance.
        is_even = is_array(gt) or (len(gts) > 1 and len({len(g) for g in gts if is_array(g)}) == 1)
        slack_s, pairs = _SLACK_S if is_even else 0, zip(preds, gts, strict=True)
        if all(is_array(g) and abs(len(p) / fs - len(g) / gt_fs) <= slack_s for p, g in pairs):
            gts = _cut(gts, [round(count * gt_fs / fs) for count in counts])
        elif is_array(gt) and len(gts) > 1:
            raise Refusal("gt is padded to another length than pred, so it needs gt_lengths")
    return preds if counts is None else _cut(preds, counts), gts


def _cut(clips: Sequence[Any], counts: Sequence[int]) -> list[Any]:
    return [clip[:count] for clip, count in zip(clips, counts, strict=True)]


def _in_samples(lengths: Any, clips: Sequence[Any], name: str, fs: int) -> list[int]:
    if not all(map(is_array, clips)):
        raise Refusal(f"{name} can cut only arrays and tensors")
    listed = [as_array(each) for each in lengths] if isinstance(lengths, (list, tuple)) else lengths
    given, widths = as_array(listed).reshape(-1), np.array([len(clip) for clip in clips])
    if len(given) != len(clips) or given.dtype.kind not in "iuf":
        raise Refusal(f"{name} must hold one number for each of the {len(clips)} clips")
    # SpeechBrain gives each length as a fraction of the padded length.
    if given.dtype.kind == "f" and given.max() == 1:
        given = np.round(given * widths.max())
    # Lengths under 10 ms are probably in frames or seconds, not in samples.
    if (given % 1).any() or (given < 0).any() or 0 < given.max() < min(widths.max(), fs / 100):
        raise Refusal(f"{name} must count samples, or be shares whose largest is 1: {given[:4]}")
    if (beyond := given > widths + _SLACK_S * fs).any():
        at = beyond.argmax()
        raise Refusal(f"{name} gives clip {at} {given[at]:.0f} samples, but it has {widths[at]}")
    if 0 < given.max() < widths.max() / _LEAST_HOP:
        logger.warning(
            "%s keeps at most %d of %d samples. It must count samples, not frames.",
            *(name, given.max(), widths.max()),
        )
    return given.astype(int).tolist()


def ends_in_padding(clip: Any, fs: int) -> bool:
    """Whether a clip that has sound ends in a stretch of exact zeros."""
    return is_array(clip) and not clip[-max(1, int(_SLACK_S * fs)) :].any() and bool(clip.any())
