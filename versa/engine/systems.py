"""Planning one recipe for several systems, which share their references and other inputs."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from versa.engine.plan import Plan, Settings, make_plan
from versa.engine.steps import RecipePlan
from versa.errors import Refusal
from versa.results.paths import check_outputs, result_paths


@contextmanager
def plan_systems(
    planned: RecipePlan,
    systems: Mapping[str, Mapping[str, Any]],
    settings: Settings,
    output_file: Path | None,
    **further: Any,
) -> Iterator[dict[str, Plan]]:
    """A plan for each system, to be run inside the `with` block. All are checked first.

    Args:
        systems: By name, each system's inputs.
        output_file: Each system is written beside it: `out.jsonl` becomes `out.NAME.jsonl`.
        further: The keyword arguments of `make_plan`.
    """
    outputs = _output_files(systems, output_file) if output_file else {}
    # A plan protects only its own system's inputs from being overwritten.
    given = (value for inputs in systems.values() for value in inputs.values())
    check_outputs(
        [file for output in outputs.values() for file in result_paths(output)],
        [os.fspath(value) for value in given if isinstance(value, (str, os.PathLike))],
    )
    with ExitStack() as stack:
        # A temporary cache lets the systems share the analyses of the references.
        if settings.no_cache and settings.ray in (None, "local"):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="versa-"))
            settings = replace(settings, no_cache=False, cache_folder=folder)
        yield {
            name: make_plan(planned, inputs, settings, outputs.get(name), **further)
            for name, inputs in systems.items()
        }


def _output_files(names: Collection[str], output_file: Path) -> dict[str, Path]:
    outputs: dict[str, Path] = {}
    for name in names:
        plain = re.sub(r"[^\w.+=-]+", "_", name)
        path = output_file.parent / f"{output_file.stem}.{plain}{output_file.suffix}"
        if str(path).casefold() in (str(other).casefold() for other in outputs.values()):
            raise Refusal(f"two systems would be written to {path}; rename {name!r}")
        outputs[name] = path
    return outputs
