"""An item with its audio read, and the parts of it that a step asks for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from versa.engine.inputs import Item
from versa.errors import CannotScore, reason_for
from versa.io.audio import Clip, Waveform
from versa.io.cache import fingerprint
from versa.io.sources import AudioSource, Separated
from versa.registry.parameters import checked_field
from versa.registry.step import Step
from versa.results.format import Row

# A list holds separated sources.
Audio = Waveform | list[Waveform]

_ABSENT = {"pred": "prediction", "gt": "reference", "text": "transcript"}


def side_of(name: str) -> str:
    """Which side a failure of this input is on. Only the prediction is the system's doing."""
    return {"pred": "prediction", "text": "text"}.get(name, "reference")


@dataclass
class DecodedItem:
    """An item with its audio. Audio that could not be read is the error that says why.

    Attributes:
        previous: Its row from an earlier run or pass; what still holds is reused.
        announce: Told each step's name before it runs, so that a crash can be traced to it.
        scores: Its values so far, for derived metrics.
        remarks: What was noted while its audio was read.
    """

    item: Item
    audio: Mapping[str, Audio | CannotScore] = field(default_factory=dict)
    previous: Row = field(default_factory=Row)
    announce: Callable[[str], None] = lambda step_name: None
    scores: dict[str, Any] = field(default_factory=dict)
    remarks: Sequence[str] = ()

    def waveforms(self, *names: str) -> Iterator[Waveform]:
        """Those of these inputs, or of all, that could be read."""
        for name in names or self.audio:
            audio = self.audio.get(name)
            if isinstance(audio, (Waveform, list)):
                yield from audio if isinstance(audio, list) else [audio]

    @property
    def audio_s(self) -> float:
        return sum(each.frames.size / each.rate for each in self.waveforms())

    def digest(self, name: str) -> str | None:
        return None if self.item.transient else digest_of([w.mean for w in self.waveforms(name)])

    def notes(self) -> dict[str, str]:
        pred, gt = (next(self.waveforms(name), None) for name in ("pred", "gt"))
        remarks = [*self.remarks, *filter(None, [self.item.notes.get("input")])]
        if pred and gt and pred.rate != gt.rate:
            remarks.append(f"the prediction is at {pred.rate} Hz and the reference at {gt.rate} Hz")
        return {**self.item.notes, **({"input": "; ".join(remarks)} if remarks else {})}

    def inputs_for(self, step: Step) -> dict[str, Any]:
        """The parts of this item that a step's inference names, by parameter."""
        inputs = {}
        for name, parameter in step.parameters.items():
            source = step.inputs.get(name)
            if source and name != "gt_set":
                value = self.item.text if source == "text" else self.audio.get(source)
            elif parameter.role == "field":
                value = self._field(step, name)
            else:
                continue
            if isinstance(value, CannotScore):
                raise value.with_traceback(None)
            if value is not None:
                inputs[name] = value
            elif parameter.required:
                reason = f"no {_ABSENT.get(source or '', f'`{source or name}`')} for this key"
                raise CannotScore(reason, code="missing_input", side=source and side_of(source))
        return inputs

    def _field(self, step: Step, name: str) -> Any:
        found = [self.item.fields.get(name), step.field_defaults.get(name)]
        if step.metric.derived:
            found.append(self.scores.get(step.prefix + name, self.scores.get(name)))
        for value in found:
            if value is not None:
                return checked_field(name, value, step.parameters[name].annotation)
        return None


def digest_of(clips: Sequence[Clip]) -> str | None:
    """Of one clip, or of a mixture's sources."""
    digests = [clip.digest for clip in clips]
    return fingerprint(digests) if digests[1:] else next(iter(digests), None)


def read_or_error(source: AudioSource, side: str | None = None) -> Audio | CannotScore:
    try:
        if isinstance(source, Separated):
            return [each.waveform() for each in source.sources]
        return source.waveform()
    except CannotScore as error:
        code = "unreadable" if error.code == "other" else error.code
        return CannotScore(str(error), code=code, side=side)
    except Exception as error:  # A decoder's own failure on one file must not end the run.
        reason = f"cannot decode {source}: {reason_for(error)}"
        return CannotScore(reason, code="unreadable", side=side)
