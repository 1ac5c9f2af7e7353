"""Add today's public names, flags, keys and recipes to test/public_surface.json.

Nothing is ever taken out of that file: a test holds every release to all that it lists.
"""

import inspect
import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import versa
from tools.docs.commands import parser_of
from versa import scorer_shared
from versa.__main__ import COMMANDS

REPOSITORY = Path(__file__).resolve().parents[2]
PINNED = REPOSITORY / "test" / "public_surface.json"
_LOADERS = ("load_transformers_model", "read_tensors", "load_tensors")
# What CONTRIBUTING.md teaches, and the public toolkit's helpers.
_FURTHER_NAMES = (
    *(f"versa.io.audio:{name}" for name in ("Clip", "Clip.of", "Clip.at", "require_sound")),
    *(f"versa.models.base:Model{name}" for name in ("", ".compute", ".load", ".one", ".many")),
    "versa.models.weights:find_weights",
    *(f"versa.models.runtime:{name}" for name in _LOADERS),
    *(f"versa:Scorer.{name}" for name in ("__call__", "summary", "results", "reset", "close")),
    *(f"versa:Results.{name}" for name in ("column", "save", "to_pandas")),
    "versa.training.lightning:VersaCallback",
    "versa.training.torchmetrics:VersaMetric",
    *(f"versa.utils_shared:{name}" for name in ("find_files", "load_audio", "wav_normalize")),
)


def surface() -> dict[str, Any]:
    """Each public thing by name. A list's order matters; a dict's does not."""
    metrics = scorer_shared.METRICS
    functions = [target for metric in metrics for target in metric.functions]
    names = [
        *(f"versa:{name}" for name in versa.__all__),
        *(f"versa.scorer_shared:{name}" for name in scorer_shared.__all__),
        *_FURTHER_NAMES,
        *(f"versa.bin.{command}:main" for command in COMMANDS),
        *functions,
    ]
    recipes = (REPOSITORY / "egs").rglob("*.yaml")
    return {
        "names": {name: _parameters(resolve_name(name)) for name in names},
        "exports": {target.partition(":")[2]: target for target in functions},
        "flags": {command: _flags(command) for command in COMMANDS},
        "metrics": {name: m.name for m in metrics for name in (m.name, *m.aliases)},
        "outputs": {m.name: {output.key: True for output in m.outputs} for m in metrics},
        "recipes": {p.relative_to(REPOSITORY / "egs").as_posix(): True for p in sorted(recipes)},
    }


def _parameters(thing: Any) -> dict[str, Any]:
    """The positional parameters in order, the keyword-only ones, and the plain defaults."""
    with suppress(TypeError, ValueError):
        listed = inspect.signature(thing).parameters.values()
        plain = (bool, int, float, str, type(None))
        return {
            "order": [p.name for p in listed if p.kind is not p.KEYWORD_ONLY],
            "defaults": {p.name: repr(p.default) for p in listed if isinstance(p.default, plain)},
            "optional": {p.name: p.default is not p.empty for p in listed},
        }
    return {}


def _flags(command: str) -> dict[str, Any]:
    actions = parser_of(command)._actions
    return {"positional": [action.dest for action in actions if not action.option_strings]} | {
        flag: {"values": action.nargs, "choices": dict.fromkeys(action.choices or (), True)}
        for action in actions
        for flag in action.option_strings
    }


def extended(pinned: Any, current: Any) -> Any:
    """What was pinned, with whatever is new added. A list may only grow at its end."""
    if isinstance(pinned, dict) and isinstance(current, dict):
        return current | {name: extended(old, current.get(name)) for name, old in pinned.items()}
    if isinstance(pinned, list) and isinstance(current, list):
        return pinned + current[len(pinned) :]
    return pinned


def main() -> None:
    pinned = extended(json.loads(PINNED.read_text()) if PINNED.exists() else {}, surface())
    # A line for each thing, so that a change reads well in a diff.
    sections = (
        f' "{section}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in things.items())
        + "\n }"
        for section, things in pinned.items()
    )
    PINNED.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
