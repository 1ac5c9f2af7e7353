"""A step after its setup has run: ready to score, with each result cached by content."""

import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

from versa.errors import CannotScore, ModelUnavailable, Refusal, RunAborted, reason_for
from versa.io.audio import Clip
from versa.io.cache import MISS, active_cache, fingerprint
from versa.models.base import Model
from versa.notes import collect_notes
from versa.registry.outcome import Outcome, attempt
from versa.registry.step import Step
from versa.registry.subject import Subject, call_arguments, content_of
from versa.registry.values import json_ready

logger = logging.getLogger(__name__)


class ScoreModule(dict[str, Any]):
    """As a dict, it holds the public toolkit's `module`, `model` and `args`.

    Attributes:
        signature: All that moves the step's scores.
        unavailable: Why its model cannot be had, if that was to be tolerated.
    """

    def __init__(
        self, step: Step, run_settings: Mapping[str, Any], tolerate_unavailable: bool = False
    ) -> None:
        self.step = step
        self.run_settings = run_settings
        self.unavailable: str | None = None
        settings = {**step.options, **run_settings}
        try:
            state = _run_setup(step, settings)
        except ModelUnavailable as error:
            if not tolerate_unavailable:
                raise
            state, self.unavailable = {}, str(error)
        self._fixed = state | {
            name: settings[name]
            for name, parameter in step.parameters.items()
            if parameter.role == "option" or name in run_settings
        }
        self.models = list(dict.fromkeys(_models_in(state)))
        signed = {k: v for k, v in step.options.items() if k not in step.metric.unsigned}
        # An option that names files is signed by their content, which only its setup knows.
        signed |= getattr(state.get("model"), "signed_options", {})
        self.signature = json_ready(
            {
                "metric": step.metric.name,
                "version": step.metric.version,
                "options": signed | step.field_defaults,
                "models": [model.identity() for model in self.models],
            }
        )
        self._signature_digest = fingerprint(self.signature)
        super().__init__(module=step.inference, args=step.options, **state)

    @property
    def uses_gpu(self) -> bool:
        if self.models:
            return any(getattr(model, "use_gpu", False) for model in self.models)
        # A setup that keeps its network to itself was told to use the GPU, so it may.
        told = "use_gpu" in self.step.setup_parameters | self.step.parameters
        return told and self.run_settings["use_gpu"]

    @property
    def batches(self) -> bool:
        return bool(self.step.metric.batch) and any(m.gains_from_batches for m in self.models)

    def result_id(self, subject: Subject) -> str | None:
        """Identifies the result: this signature on this content. None if it cannot be scored."""
        try:
            return self._result_id(subject.inputs_for(self.step))
        except CannotScore:
            return None

    def score(self, subject: Subject) -> Outcome:
        if self.step.name in subject.settled:
            return subject.settled[self.step.name]
        try:
            inputs = subject.inputs_for(self.step)
            key = self._result_id(inputs)
        except CannotScore as error:
            return Outcome({}, reason_for(error))
        if self.step.metric.whole_set:
            # A row can say only whether its clip is fit to join the set.
            return Outcome({})
        if (stored := active_cache().get(key)) is not MISS:
            return Outcome(stored["values"], note=stored["note"])
        subject.announce(self.step.name)
        outcome = self.call(call_arguments(self.step, inputs))
        if outcome.error is None:
            active_cache().put(key, {"values": outcome.values, "note": outcome.note})
        return outcome

    def call(self, arguments: Mapping[str, Any]) -> Outcome:
        if self.unavailable:
            return Outcome({}, self.unavailable)
        return attempt(self.step, lambda: self.step.inference(**self._fixed, **arguments))

    def prefetch(self, subjects: Sequence[Subject], batch_size: int) -> None:
        """Compute in batches of like length what `score` is about to ask the models for."""
        if not self.batches or batch_size == 1:
            return
        wanted: dict[Model[Any, Any], list[Any]] = {}
        for subject in subjects:
            # Whatever goes wrong here goes wrong again in `score`, which reports it.
            with suppress(Exception), collect_notes():
                for model, item in self._requests(subject):
                    wanted.setdefault(model, []).append(item)
        for model, items in wanted.items():
            items.sort(key=_size)
            for start in range(0, len(items), batch_size):
                try:
                    model.many(items[start : start + batch_size])
                except RunAborted:
                    raise
                except Exception as error:
                    logger.debug("A batch of %s failed: %s", model, reason_for(error))

    def _requests(self, subject: Subject) -> list[tuple[Model[Any, Any], Any]]:
        inputs = subject.inputs_for(self.step)
        is_cached = active_cache().get(self._result_id(inputs)) is not MISS
        if is_cached or self.step.name in subject.settled:
            return []
        declare = resolve_name(str(self.step.metric.batch))
        arguments = self._fixed | call_arguments(self.step, inputs)
        names = inspect.signature(declare).parameters
        return list(declare(**{name: arguments[name] for name in names if name in arguments}))

    def _result_id(self, inputs: Mapping[str, Any]) -> str:
        return fingerprint([self._signature_digest, content_of(self.step, inputs)])


def _run_setup(step: Step, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The inference arguments that the setup makes."""
    if hint := step.metric.install_hint():
        raise ModelUnavailable(f"{step.name} needs more packages. In a clone of versa, run: {hint}")
    if step.setup is None:
        return {}
    try:
        made = step.setup(**{name: settings[name] for name in step.setup_parameters})
    except Exception as error:
        wrong_option = isinstance(error, ValueError) and not isinstance(error, ModelUnavailable)
        kind = Refusal if wrong_option else ModelUnavailable
        raise kind(f"{step.name}: {reason_for(error)}") from error
    names = step.metric.state
    return dict(zip(names, made if len(names) > 1 else [made], strict=True))


def _models_in(state: Any) -> Iterator[Model[Any, Any]]:
    if isinstance(state, Model):
        yield state
    elif isinstance(state, (dict, list, tuple)):
        for part in state.values() if isinstance(state, dict) else state:
            yield from _models_in(part)
    elif is_dataclass(state):
        yield from _models_in([getattr(state, field.name) for field in fields(state)])


def _size(item: Any) -> float:
    if isinstance(item, (list, tuple)):
        return sum(map(_size, item))
    if isinstance(item, Clip):
        return len(item.samples)
    return len(item) if isinstance(item, str) else 0
