"""Write the names, flags, keys and protocols that the manual shows to test/public_surface.json.

A test compares that file with the code, so that no change to them goes unnoticed. If the file's
diff removes or alters something, docs/changelog.md needs an upgrade step.
"""

import argparse
import inspect
import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tools.docs.commands import parser_of
from tools.docs.python_api import public_names
from versa.__main__ import COMMANDS
from versa.scorer_shared import METRICS

REPOSITORY = Path(__file__).resolve().parents[2]
PINNED = REPOSITORY / "test" / "public_surface.json"


def surface() -> dict[str, dict[str, Any]]:
    functions = [target for metric in METRICS for target in metric.functions]
    protocols = sorted((REPOSITORY / "egs" / "protocols").glob("*.yaml"))
    return {
        "names": {name: _parameters(resolve_name(name)) for name in [*public_names(), *functions]},
        "flags": {command: _flags(command) for command in COMMANDS},
        "aliases": {alias: metric.name for metric in METRICS for alias in metric.aliases},
        "outputs": {metric.name: [output.key for output in metric.outputs] for metric in METRICS},
        "recipes": {"protocols": [path.stem for path in protocols]},
    }


def _parameters(function: Any) -> str:
    """The signature without annotations. A default that is not a plain value is shown as 'set'."""
    with suppress(TypeError, ValueError):
        parameters = []
        for each in inspect.signature(function).parameters.values():
            is_plain = isinstance(each.default, (bool, int, float, str, type(None)))
            default = each.default if is_plain or each.default is each.empty else "set"
            parameters.append(each.replace(annotation=each.empty, default=default))
        return str(inspect.Signature(parameters))
    return ""


def _flags(command: str) -> dict[str, Any]:
    actions = [
        action
        for action in parser_of(command)._actions
        if action.dest != "help" and action.help != argparse.SUPPRESS
    ]
    return {"positional": [action.dest for action in actions if not action.option_strings]} | {
        flag: {"values": action.nargs, "choices": list(action.choices or ())}
        for action in actions
        for flag in action.option_strings
    }


def main() -> None:
    # One line for each name, so that a change is easy to read in a diff.
    sections = (
        f' "{section}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in named.items())
        + "\n }"
        for section, named in surface().items()
    )
    PINNED.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
