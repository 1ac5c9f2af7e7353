"""The items of one batch, as a training loop gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from versa.engine.inputs import ItemSet, gather_items
from versa.engine.padding import clips_in, ends_in_padding, is_array, unpadded
from versa.engine.plan import lacking_inputs
from versa.errors import Refusal
from versa.registry.step import Step

_PADDING_NOTE = {
    "input": "it ends in zeros, which were scored; if they are padding, give `lengths`"
}


def batch_items(
    steps: Sequence[Step],
    pred: Any,
    gt: Any = None,
    text: Any = None,
    lengths: Any = None,
    fs: int | None = None,
    keys: Any = None,
    gt_lengths: Any = None,
    gt_fs: int | None = None,
    **fields: Any,
) -> tuple[ItemSet, list[str] | None]:
    """The items, keyed by position since a batch may repeat a key; and the caller's keys."""
    if isinstance(pred, Mapping) and keys is None:
        keys, pred = list(pred), list(pred.values())
    gt, text = _in_order(gt, keys, "gt"), _in_order(text, keys, "text")
    preds, gts = unpadded(pred, gt, lengths, gt_lengths, fs, gt_fs)
    count, separated = len(preds), steps[0].separation
    given: dict[str, Any] = {"pred": _with_rates(preds, None, separated)}
    if gts is not None:
        given["gt"] = _with_rates(gts, gt_fs, separated)
    if text is not None:
        given["text"] = _listed(text, count, "text")
    audio = {name for step in steps for name in step.audio}
    columns = {
        name: _audio_field(each, name, lengths, fs) if name in audio else _listed(each, count, name)
        for name, each in fields.items()
        if each is not None
    }
    if columns:
        given["manifest"] = columns | {"key": list(map(str, range(count)))}
    item_set = gather_items(given, fs=fs, steps=steps)
    for step in (step for step in steps if any(item.calls_for(step) for item in item_set.items)):
        for names in lacking_inputs(step, steps, item_set):
            raise Refusal(f"{step.name} needs the argument `{'` or `'.join(names)}`")
    sides = ((preds, pred, lengths), (gts, gt, lengths if gt_lengths is None else gt_lengths))
    uncut = [clips for clips, batch, cut in sides if clips and is_array(batch) and cut is None]
    if count > 1 and fs:
        padded = {str(n) for each in uncut for n in range(count) if ends_in_padding(each[n], fs)}
        items = [i._replace(notes=_PADDING_NOTE) if i.key in padded else i for i in item_set.items]
        item_set = replace(item_set, items=items)
    return item_set, None if keys is None else list(map(str, _listed(keys, count, "keys")))


def _in_order(given: Any, keys: Any, name: str) -> Any:
    """A dict's values in the order of the batch's keys."""
    if not isinstance(given, Mapping):
        return given
    if keys is None:
        raise Refusal(f"{name} is a dict, so pred must be one too, or come with `keys`")
    return [given[key] for key in keys if key in given]


def _listed(given: Any, count: int, name: str) -> list[Any]:
    """A value for each clip. One text or key serves one clip, but one other value serves all."""
    values = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(values, (list, tuple, range)):
        values = [values] * (1 if name in ("text", "keys") else count)
    if len(values) != count:
        raise Refusal(f"pred has {count} clips, but {name} has {len(values)} values")
    return [each.item() if getattr(each, "shape", None) == () else each for each in values]


def _with_rates(clips: Sequence[Any], rate: int | None, separated: bool) -> list[Any]:
    """In a separation recipe, the middle axis of (B, S, T) holds the sources."""

    def rated(clip: Any) -> Any:
        if separated and is_array(clip) and clip.ndim == 2:
            return list(map(rated, clip.T))
        return (clip, rate) if rate and is_array(clip) else clip

    return list(map(rated, clips))


def _audio_field(given: Any, name: str, lengths: Any, fs: int | None) -> list[Any]:
    """A mixture is as long as what was separated from it. A prompt's padding is unknown."""
    if name == "mixture":
        return unpadded(given, None, lengths, None, fs, None)[0]
    clips = clips_in(given, name)
    if is_array(given) and len(clips) > 1 and any(ends_in_padding(clip, fs or 0) for clip in clips):
        raise Refusal(f"{name} is padded: give it as a list of clips, each cut to its length")
    return clips
