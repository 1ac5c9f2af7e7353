"""The role of each parameter of a metric's functions, and checking the values for them."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from versa.errors import CannotScore, ModelUnavailable, Refusal, did_you_mean, reason_for
from versa.registry.entry import Metric, OwnMetric, Target

Role = Literal["supplied", "input", "field", "option"]

# Parameters that stand for an item's audio and text, and the input that each comes from.
INPUTS = {
    **dict.fromkeys(("pred_x", "pred_set", "pred_sources"), "pred"),
    **dict.fromkeys(("gt_x", "gt_set", "gt_sources"), "gt"),
    "ref_text": "text",
}
# Set for a whole run, by flags.
RUN_SETTINGS = ("use_gpu", "precision")


@dataclass(frozen=True)
class Parameter:
    role: Role
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def import_function(metric: Metric, target: Target) -> Callable[..., Any]:
    try:
        return target if callable(target) else resolve_name(target)
    except (ImportError, AttributeError) as error:
        hint = metric.install_hint()
        advice = f" In a clone of versa, run: {hint}" if hint else ""
        raise ModelUnavailable(f"{metric.name}: {reason_for(error)}.{advice}") from error


def read_parameters(metric: Metric, in_setup: bool) -> dict[str, Parameter]:
    """The parameters of a metric's setup, or of its inference."""
    if (target := metric.setup if in_setup else metric.inference) is None:
        return {}
    function = import_function(metric, target)
    annotations = type_hints(function)
    parameters = {}
    for name, declared in signature_of(function).parameters.items():
        # A default that is not plain data, such as `network=discriminator`, is not an option.
        is_bound = isinstance(metric, OwnMetric) and not _is_plain(declared.default)
        if declared.kind not in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD) and not is_bound:
            plain = isinstance(declared.default, (bool, int, float, str))
            annotation = annotations.get(name, type(declared.default) if plain else Any)
            role = _role(metric, declared, in_setup)
            parameters[name] = Parameter(role, annotation, declared.default)
    return parameters


def _is_plain(default: Any) -> bool:
    with suppress(TypeError, ValueError):
        return default is inspect.Parameter.empty or bool(json.dumps(default))
    return False


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A function's signature. For a PyTorch module, the signature of its `forward`."""
    return inspect.signature(getattr(function, "forward", function))


def type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    """A function's annotations. Empty for a callable object, or if one cannot be resolved."""
    with suppress(NameError):
        if inspect.isroutine(function := inspect.unwrap(function)):
            return get_type_hints(function, include_extras=True)
    return {}


def call_with_named(function: Callable[..., Any], available: dict[str, Any]) -> Any:
    """Call a function with those of the available arguments that it names."""
    names = inspect.signature(function).parameters
    return function(**{name: available[name] for name in names if name in available})


def _role(metric: Metric, declared: inspect.Parameter, in_setup: bool) -> Role:
    name = declared.name
    if name in RUN_SETTINGS:
        return "supplied"
    if in_setup:
        return "option"
    if name in ("fs", "gt_fs") or (metric.setup and name in metric.state):
        return "supplied"
    if name in INPUTS:
        return "input"
    kinds = {each.name: each.kind for each in metric.declared_fields}
    if name in kinds:
        return "field"
    lists_every_field = "value" in kinds.values() if kinds else metric.fields is not None
    lacks_default = declared.default is None or declared.default is declared.empty
    return "field" if lacks_default and not lists_every_field else "option"


def checked_option(owner: str, name: str, value: Any, annotation: Any) -> Any:
    """Validate an option's value strictly: `"false"` is not false, and `"5"` is not 5."""
    try:
        # Validate as JSON, so that a list passes for a tuple and an integer for a float.
        return _adapter(annotation).validate_json(json.dumps(value, default=str), strict=True)
    except ValidationError as error:
        raise Refusal(f"{owner}: option `{name}`: {_complaint(error)}") from error
    except (TypeError, ValueError) as error:
        raise Refusal(f"{owner}: option `{name}`: {value!r} is not plain data") from error


def checked_field(name: str, value: Any, annotation: Any) -> Any:
    """Validate a field's value. Text, as from a table, may be parsed as a number or JSON list."""
    adapter = _adapter(annotation)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if isinstance(value, str):
            with suppress(ValidationError):
                return adapter.validate_json(value)
        raise CannotScore(f"field `{name}`: {_complaint(error)}", code="invalid_field") from error


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _complaint(error: ValidationError) -> str:
    first = error.errors()[0]
    given = first["input"]
    expected = first["msg"].replace("Input should be", "expected")
    expected = expected.replace("a valid boolean", "true or false").replace("valid array", "list")
    if first["type"] == "literal_error":
        choices = first["ctx"]["expected"].split("'")[1::2]
        return f"{expected}, got {given!r}.{did_you_mean(given, choices)}"
    if isinstance(given, str):
        return f"{expected}, got the text {given!r}."
    if isinstance(given, bool) and first["type"] == "string_type":
        return f"{expected}, got {given!r}. In YAML, put yes, no, on and off in quotes."
    return f"{expected}, got {given!r}."
