"""The one path from a decoded item to its outcomes: each step's models, arguments and cache."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import reduce
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from versa.engine.decoded import DecodedItem
from versa.engine.signals import Calls, Signal, calls_for, joined
from versa.errors import CannotScore, ModelUnavailable, Refusal, RunAborted, reason_for
from versa.io.audio import Clip, Waveform, reusing_digests
from versa.io.cache import MISS, active_cache, file_digest, fingerprint, library_versions
from versa.io.resampling import RESAMPLER_LIBRARIES, use_resampler
from versa.isolation import isolated
from versa.models.base import Model, libraries_of, with_parts
from versa.notes import collect_details, collect_notes
from versa.registry.entry import Output, OwnMetric
from versa.registry.parameters import call_with_named, import_function
from versa.registry.step import Step
from versa.results.format import ROW_PARTS, Outcome, json_ready

AnyModel = Model[Any, Any]

_RESULT_ID_LENGTH = 16
# Larger numbers would overflow the sums and squares of the statistics.
_LARGEST_VALUE = 1e30

logger = logging.getLogger(__name__)


class ScoreModule(dict[str, Any]):
    """A step after its setup. Its keys are the public toolkit's: `module`, `model` and `args`.

    Attributes:
        parts: Its declared models, and all the models and weights inside them.
        signature: All that moves the step's scores.
        unavailable: Why its model cannot be had, if that was to be tolerated.
    """

    def __init__(
        self, step: Step, run_settings: Mapping[str, Any], tolerate_unavailable: bool = False
    ) -> None:
        self.step, self.run_settings = step, run_settings
        self.unavailable: str | None = None
        settings = {**step.options, **run_settings}
        try:
            state = _run_setup(step, settings)
        except ModelUnavailable as error:
            if not tolerate_unavailable:
                raise ModelUnavailable(f"{step.name}: {error}") from error
            state, self.unavailable = {}, str(error)
        self._fixed = state | {
            name: settings[name]
            for name, parameter in step.parameters.items()
            if parameter.role == "option" or name in run_settings
        }
        self.models = [] if self.unavailable else [*dict.fromkeys(_models(step, settings, state))]
        self.parts = list(dict.fromkeys(with_parts(self.models)))
        signed = {k: v for k, v in step.options.items() if k not in step.metric.unsigned}
        signed |= step.signed_common
        usual = {p.resampler for p in self.parts if isinstance(p, Model) and p.resamples}
        if not usual or step.takes_pair or step.metric.resampler != "soxr":
            usual.add(step.metric.resampler)
        # Naming the resampler that it would use anyway changes nothing, so it is not signed.
        self._resampler = None if usual == {step.resampler} else step.resampler
        further = list(step.metric.libraries)
        if self._resampler:
            signed["resampler"] = self._resampler
            further.append(RESAMPLER_LIBRARIES[self._resampler])
        self._libraries = libraries_of(self.models, further)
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
        source = {"source": step.metric.source} if isinstance(step.metric, OwnMetric) else {}
        self._settings_digest = fingerprint(self.signature | source)
        if self._libraries:
            self.signature["libraries"] = library_versions(self._libraries)
        super().__init__(module=step.inference, args=step.options, **state)

    @property
    def lane(self) -> str:
        """What it waits for: a `service`, the `cpu` or a `gpu`."""
        if any(getattr(part, "remote", False) for part in self.parts):
            return "service"
        if self.models:
            return "gpu" if any(getattr(part, "use_gpu", False) for part in self.parts) else "cpu"
        # A setup that keeps its network to itself was told to use the GPU, so it may.
        told = "use_gpu" in self.step.setup_parameters | self.step.parameters
        return "gpu" if told and self.run_settings["use_gpu"] else "cpu"

    def batch_size(self, requested: int) -> int:
        """How many inputs its models should be given at once; 1 if they gain nothing by it."""
        models = self.models if self.step.metric.batch else ()
        return max((m.batch_size(requested) for m in models if m.gains_from_batches), default=1)

    def score(self, decoded: DecodedItem) -> Outcome:
        if tried := decoded.item.tried.get(self.step.name):
            return tried
        try:
            inputs = decoded.inputs_for(self.step)
        except CannotScore as error:
            return self._without_input(decoded, error)
        try:
            calls = calls_for(self.step, inputs)
            key = self._key(decoded, calls)
        except CannotScore as error:
            return Outcome.of_failure(error)
        if key and (stored := self._stored(decoded, key)):
            return stored
        decoded.announce(self.step.name)
        outcome = self._make(calls, inputs)
        if key is None:
            return outcome
        if outcome.error is None:
            entry = {"values": outcome.values, "note": outcome.note}
            active_cache().put(key, entry, self._libraries)
        return outcome._replace(result_id=self._result_id(key))

    def _without_input(self, decoded: DecodedItem, error: CannotScore) -> Outcome:
        """In an error rate, an output that is absent or unreadable is all deletions."""
        failure = Outcome.of_failure(error)
        rates = [output.key for output in self.step.own_outputs if output.texts]
        if not rates or error.side != "prediction":
            return failure
        try:
            inputs = decoded.with_nothing_said().inputs_for(self.step)
        except CannotScore:
            return failure
        # The silence stands for no file, so the entry's channel is not looked for in it.
        clips = {name: each.mean for name, each in inputs.items() if isinstance(each, Waveform)}
        if (empty := self.call(inputs | clips)).error:
            return failure
        if error.code == "missing_input":
            return empty._replace(note="there is no output, so every word counts as deleted")
        return failure._replace(values={**empty.values, **dict.fromkeys(rates)})

    def _make(self, calls: Calls, inputs: Mapping[str, Any]) -> Outcome:
        outcomes = {name: self.call(one) for name, one in calls.inputs.items() if one is not None}
        if calls.kind is None:
            return outcomes[""]
        outcome = joined(self.step, calls, outcomes)
        if calls.kind == "channels" and len(calls.inputs) > 1 and self.step.metric.multichannel:
            function = import_function(self.step.metric, self.step.metric.multichannel)
            sides = [inputs[name] for name in ("pred_x", "gt_x") if name in inputs]
            arguments = [part for side in sides for part in (side.frames, side.rate)]
            whole = self._run(lambda: function(*arguments, **self._fixed))
            apart = {key: each for key, each in outcome.values.items() if key.endswith("_channels")}
            return whole._replace(values={**apart, **whole.values})
        return outcome

    def call(self, inputs: Mapping[str, Any]) -> Outcome:
        """Run the inference once."""
        with reusing_digests(e.mean if isinstance(e, Waveform) else e for e in inputs.values()):
            return self._run(
                lambda: self.step.inference(**self._fixed, **_as_arguments(self.step, inputs))
            )

    def _run(self, infer: Callable[[], Any]) -> Outcome:
        """The one place where a failure becomes a null with a reason."""
        if self.unavailable:
            return Outcome(error=self.unavailable, code="model_unavailable")
        with (
            collect_notes() as notes,
            collect_details() as details,
            use_resampler(self._resampler),
            isolated(),
        ):
            try:
                outcome = Outcome(infer())
            except RunAborted:
                raise
            except CannotScore as failure:
                outcome = Outcome.of_failure(failure)
            except ModelUnavailable as failure:
                outcome = Outcome(error=reason_for(failure), code="model_unavailable")
            except Exception as failure:
                outcome = Outcome(error=reason_for(failure), code="unexpected")
        outcome = _validated(self.step, outcome._replace(note="; ".join(notes) or None))
        if details and outcome.values and not isinstance(self.step.metric, OwnMetric):
            declared = (output.key for output in self.step.own_outputs if output.key in details)
            return outcome._replace(values={**outcome.values, **{k: details[k] for k in declared}})
        return outcome

    def prefetch(self, items: Sequence[DecodedItem], batch_size: int) -> None:
        """Compute in batches of like length what `score` is about to ask the models for."""
        wanted: dict[AnyModel, list[Any]] = {}
        declare = import_function(self.step.metric, self.step.metric.batch or "")
        for decoded in (each for each in items if each.item.calls_for(self.step)):
            # Whatever goes wrong here goes wrong again in `score`, which reports it.
            with suppress(Exception), collect_notes(), use_resampler(self._resampler):
                calls = calls_for(self.step, decoded.inputs_for(self.step))
                if (key := self._key(decoded, calls)) and self._stored(decoded, key):
                    continue
                for inputs in filter(None, calls.inputs.values()):
                    arguments = self._fixed | _as_arguments(self.step, inputs)
                    for model, request in call_with_named(declare, arguments):
                        wanted.setdefault(model, []).append(request)
        for model, requests in wanted.items():
            requests.sort(key=_size)
            for start in range(0, len(requests), batch_size):
                try:
                    with use_resampler(self._resampler):
                        model.many(requests[start : start + batch_size])
                except RunAborted:
                    raise
                except Exception as error:
                    logger.debug("A batch of %s failed: %s", model, reason_for(error))

    def _stored(self, decoded: DecodedItem, key: str) -> Outcome | None:
        result_id, previous = self._result_id(key), decoded.previous.outcome(self.step)
        if previous and previous.result_id == result_id:
            return previous
        if self.step.metric.whole_set:
            # A row can say only whether its clip is fit to join the set.
            return Outcome(result_id=result_id)
        if (stored := active_cache().get(key, self._libraries)) is MISS:
            return None
        return Outcome(stored["values"], note=stored["note"], result_id=result_id)

    def _key(self, decoded: DecodedItem, calls: Calls) -> str | None:
        if decoded.item.transient or not self.step.metric.is_cached:
            return None
        keys = [self._call_key(inputs or {}) for inputs in calls.inputs.values()]
        return fingerprint([keys, calls.kind, calls.notes]) if calls.kind else keys[0]

    def _call_key(self, inputs: Mapping[str, Any]) -> str:
        """Of these settings on this content. A file counts by its digest, never by its path."""
        digests = {}
        for name in filter(inputs.__contains__, self.step.metric.files):
            try:
                digests[name] = file_digest(Path(inputs[name]))
            except OSError as error:
                reason = f"cannot read {inputs[name]}: {error.strerror}"
                raise CannotScore(reason, code="unreadable") from error
        return fingerprint([self._settings_digest, {**inputs, **digests}])

    def _result_id(self, key: str) -> str:
        return active_cache().filed_as(key, self._libraries)[:_RESULT_ID_LENGTH]


def score_item(
    steps: Sequence[Step], modules: Mapping[str, ScoreModule], decoded: DecodedItem
) -> list[tuple[Step, Outcome]]:
    """The steps' outcomes. One that has no module here keeps what the previous row held, if any."""
    outcomes: dict[Step, Outcome | None] = dict.fromkeys(steps)
    for step in sorted(steps, key=lambda step: step.metric.derived):
        if not decoded.item.calls_for(step):
            outcome: Outcome | None = decoded.item.known.get(step.name, Outcome())
        elif step.name in modules:
            outcome = modules[step.name].score(decoded)
        else:
            outcome = decoded.previous.outcome(step)
        outcomes[step] = outcome
        for key, value in outcome.values.items() if outcome else ():
            decoded.scores[step.prefix + key] = value
    return [(step, outcome) for step, outcome in outcomes.items() if outcome]


def _run_setup(step: Step, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The inference arguments that the setup makes."""
    if hint := step.metric.install_hint():
        raise ModelUnavailable(f"it needs more packages. In a clone of versa, run: {hint}")
    if step.setup is None:
        return {}
    try:
        with isolated():
            made = step.setup(**{name: settings[name] for name in step.setup_parameters})
    except Exception as error:
        if isinstance(error, ValueError) and not isinstance(error, ModelUnavailable):
            raise Refusal(f"{step.name}: {reason_for(error)}") from error
        raise ModelUnavailable(reason_for(error)) from error
    names = step.metric.state
    return dict(zip(names, made if len(names) > 1 else [made], strict=True))


def _models(step: Step, settings: dict[str, Any], state: dict[str, Any]) -> Iterator[AnyModel]:
    for place in step.metric.state if step.metric.models is None else step.metric.models:
        if ":" in place:
            yield from _unpacked(call_with_named(import_function(step.metric, place), settings))
        else:
            name, *attributes = place.split(".")
            yield from _unpacked(reduce(getattr, attributes, state.get(name)))


def _unpacked(held: Any) -> Iterator[AnyModel]:
    """A model, or those in a dict, list, tuple or dataclass."""
    if isinstance(held, Model):
        yield held
    elif isinstance(held, (dict, list, tuple)):
        for part in held.values() if isinstance(held, dict) else held:
            yield from _unpacked(part)
    elif is_dataclass(held):
        yield from _unpacked([getattr(held, each.name) for each in fields(held)])


def _as_arguments(step: Step, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Clips as arrays and rates. A pair comes at the reference's rate, unless it takes `gt_fs`."""
    arguments = dict(inputs)
    pred, gt = inputs.get("pred_x"), inputs.get("gt_x")
    own_rates = "gt_fs" in step.parameters

    def at(rate: int, signal: Signal) -> np.ndarray:
        """A copy, so that a metric that works in place cannot change what the next one gets."""
        moved = signal.resampled(rate, step.metric.resampler)
        return (moved.frames if isinstance(moved, Waveform) else moved.samples).copy()

    if gt is not None:
        arguments.update({"gt_x": at(gt.rate, gt), "gt_fs" if own_rates else "fs": gt.rate})
    if pred is not None:
        rate = pred.rate if gt is None or own_rates else gt.rate
        arguments.update(pred_x=at(rate, pred), fs=rate)
    if references := inputs.get("gt_sources"):
        arguments["fs"] = rate = references[0].rate
        for name in ("pred_sources", "gt_sources"):
            arguments[name] = [at(rate, source) for source in inputs[name]]
    return {name: value for name, value in arguments.items() if name in step.parameters}


def _validated(step: Step, outcome: Outcome) -> Outcome:
    """With plain values that its step declares, or else with an error."""
    returned: Any = outcome.values
    values, fault = {}, None
    declared = {output.key: output for output in step.own_outputs}
    if hasattr(returned, "mask") and np.ma.is_masked(returned):  # Its `item` would be 0.
        returned = math.nan
    if hasattr(returned, "item") and math.prod(getattr(returned, "shape", (0,))) == 1:
        returned = returned.item()
    if isinstance(returned, Real) and len(step.metric.outputs) < 2:
        returned = {next(iter(declared), step.metric.name): returned}
    if not isinstance(returned, Mapping):
        wanted = "a dict" if step.metric.outputs[1:] else "a number or a dict"
        fault = f"the metric returned {type(returned).__name__}, not {wanted}"
    elif not step.metric.outputs:
        declared = {key: Output(key, reduction=None) for key in returned}
        if unfit := [key for key in returned if not isinstance(key, str) or key in ROW_PARTS]:
            fault = f"the metric returned the key {unfit[0]!r}, which a row cannot hold"
    if not fault and (undeclared := sorted(map(str, set(returned) - set(declared)))):
        fault = f"the metric returned keys that it does not declare: {undeclared}"
        if isinstance(step.metric, OwnMetric):
            fault += ". List all that it may return in versa.metric(outputs=...)"
    for key in () if fault else returned:
        try:
            values[key] = _storable(declared[key], returned[key])
        except (TypeError, ValueError):
            values[key] = None
            fault = fault or f"{key} came out as {returned[key]!r:.60}, which is no valid result"
    if fault and not outcome.error:
        return outcome._replace(values=values, error=fault, code="invalid_result")
    return outcome._replace(values=values)


def _storable(output: Output, value: Any) -> Any:
    if hasattr(value, "detach") and value.numel() == 1:  # A tensor's shape is often (1,).
        value = value.item()
    if value is None or (type(value) is str and output.reduction is None):
        return value
    if type(value) not in (int, float):
        value = json.loads(json.dumps(value, allow_nan=False, default=_from_numpy))
    is_number = isinstance(value, (int, float)) or (output.reduction and value is not None)
    if is_number and not abs(value) <= _LARGEST_VALUE:
        raise ValueError(value)
    return value


def _from_numpy(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(type(value).__name__)


def _size(request: Any) -> float:
    if isinstance(request, (list, tuple)):
        return sum(map(_size, request))
    if isinstance(request, Clip):
        return len(request.samples)
    return len(request) if isinstance(request, str) else 0
