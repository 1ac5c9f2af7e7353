"""Making a registry entry of a user's own function."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial, wraps
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar, overload

from versa.errors import Refusal, reason_for
from versa.registry.entry import Metric, Output, OwnMetric, Target
from versa.registry.parameters import (
    INPUTS,
    checked_option,
    import_function,
    signature_of,
    type_hints,
)
from versa.stats.reductions import Mean

Function = TypeVar("Function", bound=Callable[..., Any])
Direction = Literal["higher", "lower"]

_DECLARED = "_versa_declared"
# What other libraries call a metric's inputs.
_RATE_NAMES = ("sr", "sample_rate", "sampling_rate")
_OTHER_NAMES = {
    **dict.fromkeys(("pred", "preds", "estimate", "x", "audio", "wav", "waveform"), "pred_x"),
    **dict.fromkeys(("gt", "target", "ref", "reference"), "gt_x"),
    **dict.fromkeys(_RATE_NAMES, "fs"),
    "text": "ref_text",
}


@overload
def metric(function: Function, /, **declared: Any) -> Function: ...
@overload
def metric(**declared: Any) -> Callable[[Function], Function]: ...
def metric(
    function: Any = None,
    /,
    *,
    better: Direction | None = None,
    name: str | None = None,
    version: int | None = None,
    outputs: Sequence[str | Output] | Mapping[str, Direction | None] = (),
    range: tuple[float | None, float | None] = (None, None),
    label: str | None = None,
    unit: str | None = None,
    digits: int | None = None,
    **further: Any,
) -> Any:
    """Describe a function that is used as a metric. The function can still be called directly.

    Args:
        better: The direction in which its numbers improve. A verdict needs one.
        name: The key of a number that it returns. The default is the function's name.
        version: Allows caching its results. Raise it whenever a change moves a score.
        outputs: The keys of a dict that it returns, or each key's own direction. The default is
            whichever keys it returns.
        further: Other attributes of `versa.Metric`. `range`, `label`, `unit` and `digits` are
            those of `versa.Output`.

    Examples:
        >>> @metric(better="lower", unit="s")
        ... def duration(pred_x, fs):
        ...     return len(pred_x) / fs
        >>> duration([0] * 8000, 16000), entry_for(duration).shared.better
        (0.5, 'lower')
    """
    if function is not None and not _is_function(function):
        raise Refusal(f"versa.metric takes keywords, such as better='higher', not {function!r}")
    if unit == "%" and range[1] != 1:
        raise Refusal(
            'unit="%" shows a share a hundred times as large, so it needs range=(0, 1). If the '
            'function returns percentages, give unit="percent".'
        )
    directions = outputs if isinstance(outputs, Mapping) else {}
    for each in (better, *directions.values()):
        checked_option("versa.metric", "better", each, Direction | None)
    checked_option("versa.metric", "version", version, int | None)
    shared = Output("", better, range, label=label, unit=unit, digits=digits)
    listed = [
        each
        if isinstance(each, Output)
        else replace(shared, key=each, reduction=Mean(), better=directions.get(each, better))
        for each in ([outputs] if isinstance(outputs, str) else outputs)
    ]
    declared = {"version": version, "outputs": listed, "shared": shared, **further}

    def declare(target: Function) -> Function:
        # Declare on a wrapper, so the original is unchanged even if it is declared twice or is a
        # bound method.
        own = _wrapped(target)
        setattr(own, _DECLARED, declared | ({"name": name} if name else {}))
        entry_for(own)
        return own

    return declare if function is None else declare(function)


def _wrapped(function: Any) -> Any:
    """A wrapper that can be pickled wherever the function itself could."""
    own: Any = partial(function)
    own.__wrapped__, own.__signature__ = function, signature_of(function)
    own.__name__, own.__doc__ = _name_of(function), function.__doc__
    if not inspect.isfunction(function):
        return own
    with suppress(AttributeError):
        if attrgetter(function.__qualname__)(sys.modules.get(function.__module__)) is function:
            return own

    # Used as a decorator, the wrapper takes the function's name. It must then be a real function,
    # since a partial could neither be pickled by that name nor bind as a method.
    @wraps(function)
    def decorated(*arguments: Any, **named: Any) -> Any:
        return function(*arguments, **named)

    return decorated


def _is_function(given: Any) -> bool:
    return callable(given) and not isinstance(given, type)


def entry_for(given: Any, target: str | None = None) -> OwnMetric:
    """Return the entry for a `Metric` or a function. `target` is the function's import path."""
    if isinstance(given, Metric):
        declared = {each.name: getattr(given, each.name) for each in fields(given)}
        declared |= {name: _for_workers(declared[name]) for name in ("inference", "setup")}
        declared["source"] = _source_of(import_function(given, given.inference))
        return OwnMetric(**declared)
    if not _is_function(given):
        raise Refusal(f"{target or given!r} is neither a function nor a versa.Metric")
    summary = (_inner(given).__doc__ or "").strip().partition("\n")[0].removesuffix(".")
    declared = {"name": _name_of(given), "summary": summary, "version": None, "outputs": ()}
    declared |= {"inference": _for_workers(target) or given, "source": _source_of(given)}
    entry = OwnMetric(**declared | _declared(given))
    if entry.name == "<lambda>":
        raise Refusal("a lambda has no name for its scores: pass versa.metric(f, name='my_score')")
    _require_contract(entry, given)
    if not entry.outputs and type_hints(given).get("return") in (float, int):
        return replace(entry, outputs=[entry.number(entry.name)])
    return entry


def _for_workers(target: Target | None) -> Target | None:
    """Resolve a `__main__:` target to its function, since a worker cannot import the script."""
    in_script = isinstance(target, str) and target.startswith("__main__:")
    return resolve_name(str(target)) if in_script else target


def _declared(function: Any) -> dict[str, Any]:
    """Return what `versa.metric` declared, looking through wrappers, which drop the version.

    A partial's arguments, a method's object or another decorator could change the score.
    """
    if isinstance(function, partial):
        held = getattr(function, "__wrapped__", function.func)
    elif inspect.isroutine(function):
        held = getattr(function, "__func__", getattr(function, "__wrapped__", None))
    else:
        held = getattr(function, "forward", function.__call__)
    own = getattr(function, _DECLARED, None)
    if own is not None and own is not getattr(held, _DECLARED, None):
        return own
    return _declared(held) | {"version": None} if callable(held) else {}


def _inner(function: Any) -> Any:
    function = inspect.unwrap(function)
    return _inner(function.func) if isinstance(function, partial) else function


def _source_of(function: Any) -> str:
    inner = _inner(function)
    with suppress(OSError, TypeError):
        return inspect.getsource(inner if inspect.isroutine(inner) else type(inner))
    return _name_of(function)


def _name_of(function: Any) -> str:
    return getattr(inner := _inner(function), "__name__", type(inner).__name__)


def _require_contract(entry: Metric, function: Callable[..., Any]) -> None:
    names = signature_of(function).parameters
    if positional := [name for name, each in names.items() if each.kind is each.POSITIONAL_ONLY]:
        raise Refusal(f"{entry.name} must take `{positional[0]}` by keyword")
    has_input = names.keys() & {*INPUTS, "hyp"} or entry.derived or entry.fields
    # A rate under another name would keep its default, whatever the clip's rate.
    misnamed = names.keys() & {"pred", "gt", "text", *(() if "fs" in names else _RATE_NAMES)}
    if misnamed or not has_input:
        hints = [f"`{name}` as `{_OTHER_NAMES[name]}`" for name in names if name in _OTHER_NAMES]
        raise Refusal(
            f"{entry.name} must name its inputs pred_x, gt_x, fs and ref_text"
            + (f": write {' and '.join(hints)}" if hints else "")
        )


def imported_entry(target: str) -> Metric:
    """The entry that a recipe names as `module:function`."""
    try:
        found = resolve_name(target)
    except Exception as error:  # Importing runs the user's code.
        raise Refusal(f"cannot import {target}: {reason_for(error)}") from error
    return entry_for(found, target)


def make_importable(target: str, folders: Sequence[Path]) -> None:
    """Add the folder that holds a recipe's own module to `sys.path`, which workers inherit."""
    top = target.partition(":")[0].partition(".")[0]
    for folder in map(os.path.abspath, folders):
        if Path(folder, f"{top}.py").is_file() or Path(folder, top).is_dir():
            sys.path[:0] = [] if folder in sys.path else [folder]
            return
