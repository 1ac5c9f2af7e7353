"""An item as metrics see it: decoded, and turned into each one's arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from versa.errors import CannotScore, reason_for
from versa.io.audio import Clip
from versa.io.cache import file_digest
from versa.io.decode import AudioArray, AudioSource
from versa.registry.outcome import Outcome
from versa.registry.parameters import INPUTS
from versa.registry.step import Step
from versa.registry.values import checked_field

_ABSENT = {
    "pred": "no prediction for this key",
    "gt": "no reference for this key",
    "text": "no transcript for this key",
}


@dataclass
class Subject:
    """One item. Audio that could not be read is the error that says why.

    Attributes:
        settled: Outcomes that are known already, by step: resumed ones, and crashes.
        announce: Told each step's name before it runs, so that a crash can be laid at its door.
    """

    pred: Clip | CannotScore | None = None
    gt: Clip | CannotScore | None = None
    text: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    settled: dict[str, Outcome] = field(default_factory=dict)
    announce: Callable[[str], None] = lambda step_name: None

    @classmethod
    def of_arrays(cls, pred_x: Any, gt_x: Any, fs: int, text: str | None) -> "Subject":
        pred, gt = (None if x is None else AudioArray(x, fs) for x in (pred_x, gt_x))
        return cls(read_or_error(pred), read_or_error(gt), text)

    def inputs_for(self, step: Step) -> dict[str, Any]:
        """The parts of this item that a step's inference names, by parameter."""
        inputs = {}
        for name, parameter in step.parameters.items():
            if parameter.role == "input" and name != "gt_set":
                value = getattr(self, INPUTS[name])
            elif parameter.role == "field":
                value = self.fields.get(name)
                value = step.field_defaults.get(name) if value is None else value
                if value is not None:
                    value = checked_field(name, value, parameter.annotation)
            else:
                continue
            if isinstance(value, CannotScore):
                raise CannotScore(str(value))
            if value is not None:
                inputs[name] = value
            elif parameter.required:
                raise CannotScore(_ABSENT.get(INPUTS.get(name, ""), f"no `{name}` for this key"))
        return inputs

    def clips(self) -> list[Clip]:
        return [side for side in (self.pred, self.gt) if isinstance(side, Clip)]

    @property
    def audio_s(self) -> float:
        return sum(clip.duration_s for clip in self.clips())

    def rate_note(self) -> str | None:
        pred, gt = self.pred, self.gt
        if isinstance(pred, Clip) and isinstance(gt, Clip) and pred.rate != gt.rate:
            return f"the prediction is at {pred.rate} Hz and the reference at {gt.rate} Hz"
        return None


def read_or_error(source: AudioSource | None) -> Clip | CannotScore | None:
    try:
        return None if source is None else source.read()
    except CannotScore as error:
        return error
    except Exception as error:  # A decoder's own failure on one file must not end the run.
        return CannotScore(f"cannot decode {source}: {reason_for(error)}")


def content_of(step: Step, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs with each path replaced by its file's digest."""
    content = dict(inputs)
    for name in step.metric.files:
        if name in inputs:
            try:
                content[name] = file_digest(Path(inputs[name]))
            except OSError as error:
                raise CannotScore(f"cannot read {inputs[name]}: {error.strerror}") from error
    return content


def call_arguments(step: Step, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs with clips as arrays and rates.

    A pair arrives at the reference's rate, unless the inference takes `gt_fs`.
    """
    arguments = dict(inputs)
    pred, gt = inputs.get("pred_x"), inputs.get("gt_x")
    own_rates = "gt_fs" in step.parameters
    # Copies, so that a metric that works in place cannot change what the next one gets.
    if gt is not None:
        arguments.update({"gt_x": gt.samples.copy(), "gt_fs" if own_rates else "fs": gt.rate})
    if pred is not None:
        rate = pred.rate if gt is None or own_rates else gt.rate
        arguments.update(pred_x=pred.at(rate).copy(), fs=rate)
    return {name: value for name, value in arguments.items() if name in step.parameters}
