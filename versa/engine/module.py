"""Running a step's setup, and finding the models and the signature that it gives."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import reduce
from typing import Any

from versa.errors import ModelUnavailable, Refusal, reason_for
from versa.io.cache import fingerprint, library_versions
from versa.io.resampling import RESAMPLER_LIBRARIES
from versa.isolation import isolated
from versa.models.base import Model, libraries_of, with_parts
from versa.registry.entry import OwnMetric
from versa.registry.parameters import call_with_named, import_function
from versa.registry.step import Step
from versa.results.rows import json_ready

AnyModel = Model[Any, Any]


class ScoreModule(dict[str, Any]):
    """A step after its setup. Its keys are the public toolkit's: `module`, `model` and `args`.

    Attributes:
        parts: Its declared models, and all the models and weights inside them.
        signature: Every setting that affects the step's scores.
        fixed_arguments: The inference's arguments that are the same for every item.
        resampler: The resampler that the recipe chose, if it is not the usual one.
        unavailable: Why its model is not available, if the run goes on without the model.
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
        self.fixed_arguments = state | {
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
        # Naming the default resampler changes nothing, so the signature leaves it out.
        self.resampler = None if usual == {step.resampler} else step.resampler
        further = list(step.metric.libraries)
        if self.resampler:
            signed["resampler"] = self.resampler
            further.append(RESAMPLER_LIBRARIES[self.resampler])
        self.libraries = libraries_of(self.models, further)
        # An option that names files enters the signature as their content, which only the setup
        # knows.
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
        self.settings_digest = fingerprint(self.signature | source)
        if self.libraries:
            self.signature["libraries"] = library_versions(self.libraries)
        super().__init__(module=step.inference, args=step.options, **state)

    @property
    def lane(self) -> str:
        """Where the step's work is done: `service`, `cpu` or `gpu`."""
        if any(getattr(part, "remote", False) for part in self.parts):
            return "service"
        if self.models:
            return "gpu" if any(getattr(part, "use_gpu", False) for part in self.parts) else "cpu"
        # A setup that declares no model may still put a network on the GPU.
        told = "use_gpu" in self.step.setup_parameters | self.step.parameters
        return "gpu" if told and self.run_settings["use_gpu"] else "cpu"

    def batch_size(self, requested: int) -> int:
        """Return the batch size for the step's models, or 1 if batching does not help them."""
        models = self.models if self.step.metric.batch else ()
        return max((m.batch_size(requested) for m in models if m.gains_from_batches), default=1)


def _run_setup(step: Step, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Run the step's setup, and return its results as arguments for the inference."""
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
    """Yield `held` if it is a model, or else the models in a dict, list, tuple or dataclass."""
    if isinstance(held, Model):
        yield held
    elif isinstance(held, (dict, list, tuple)):
        for part in held.values() if isinstance(held, dict) else held:
            yield from _unpacked(part)
    elif is_dataclass(held):
        yield from _unpacked([getattr(held, each.name) for each in fields(held)])
