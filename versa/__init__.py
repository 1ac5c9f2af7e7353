"""Evaluate speech and audio systems.

Names are imported on first use, so ``import versa`` loads no model code. Besides those in
``__all__``, every registered setup and inference function can be imported from here.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from versa.api import Results, compare, score
    from versa.errors import CannotScore, ModelUnavailable, Refusal
    from versa.notes import note
    from versa.registry.entry import Metric, Output
    from versa.stats.reductions import F1, Mean, Ratio, WholeSet

__version__ = "0.1.0"
__all__ = [
    "F1",
    "CannotScore",
    "Mean",
    "Metric",
    "ModelUnavailable",
    "Output",
    "Ratio",
    "Refusal",
    "Results",
    "WholeSet",
    "compare",
    "note",
    "score",
]

_HOMES = {
    "versa.api": ("Results", "compare", "score"),
    "versa.errors": ("CannotScore", "ModelUnavailable", "Refusal"),
    "versa.notes": ("note",),
    "versa.registry.entry": ("Metric", "Output"),
    "versa.stats.reductions": ("F1", "Mean", "Ratio", "WholeSet"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return resolve_name(f"{module}:{name}")
    # `from versa import errors` asks here first, possibly while the registry is being imported.
    if not name.startswith("__") and not _is_submodule(name):
        for metric in resolve_name("versa.scorer_shared:METRICS"):
            for target in (metric.setup, metric.inference, *metric.also_exports):
                if target and target.endswith(f":{name}"):
                    return resolve_name(target)
    raise AttributeError(f"module 'versa' has no attribute {name!r}")


def _is_submodule(name: str) -> bool:
    from importlib.util import find_spec

    return name.isidentifier() and find_spec(f"versa.{name}") is not None
