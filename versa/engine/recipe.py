"""Finding and reading a recipe, and checking that its steps can run together."""

import filecmp
import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

from versa.errors import Refusal, did_you_mean
from versa.io.files import read_text, user_path
from versa.registry.entry import Metric
from versa.registry.step import Step, checked_language
from versa.registry.table import Registry
from versa.results.format import ROW_PARTS

_MAX_BYTES, _MAX_DEPTH, _MAX_VALUES = 10**6, 32, 100_000
_SECTIONS = ("metrics", "inputs", "language")
_INPUTS = ("pred", "gt", "text", "hyp", "manifest")


@dataclass(frozen=True)
class Recipe:
    metrics: Any
    inputs: Mapping[str, Path] = field(default_factory=dict)
    language: str | None = None
    path: Path | None = None


def load_recipe(score_config: Any) -> Recipe:
    """A recipe from its path, its bundled name, or the list or mapping itself."""
    if not isinstance(score_config, (str, os.PathLike)):
        return _recipe(score_config, None)
    path = _find(Path(score_config))
    return _recipe(read_yaml(path, RECIPE_SHAPE), path)


def read_yaml(path: Path, shape: str) -> Any:
    """A user's YAML file as plain data. `shape` says what is expected, should it not parse."""
    text = read_text(path, _MAX_BYTES)
    try:
        return yaml.load(text, _RecipeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{path}, line {line}: {error.problem}. {shape}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid YAML: {error}") from error


def bundled_recipes() -> Path:
    """`egs` lies inside an installed package, and beside the package in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "egs" if (package / "egs").is_dir() else package.parent / "egs"


def is_bundled_sample(path: Path) -> bool:
    """Whether a file or folder holds just what one in `egs/sample` does, wherever it lies."""

    def listed(top: Path) -> list[Path]:
        return sorted(filter(Path.is_file, top.rglob("[!.]*"))) if top.is_dir() else [top]

    for bundled in (bundled_recipes() / "sample").rglob(glob.escape(path.resolve().name) or "?"):
        ours, theirs = listed(bundled), listed(path) if path.exists() else []
        if len(ours) == len(theirs) and all(map(filecmp.cmp, ours, theirs)):
            return True
    return False


def _find(given: Path) -> Path:
    if given.exists() and not given.is_dir():
        return given
    folder = bundled_recipes()
    bundled = {p.relative_to(folder).as_posix()[:-5]: p for p in sorted(folder.rglob("*.yaml"))}
    name = given.as_posix()
    if name.startswith("egs/"):
        name = name.removeprefix("egs/").removesuffix(".yaml")
    if name in bundled:
        return bundled[name]
    raise Refusal(
        f"{given} is neither a recipe file nor a bundled recipe.{did_you_mean(given.stem, bundled)}"
    )


def _recipe(document: Any, path: Path | None) -> Recipe:
    if not isinstance(document, Mapping):
        return Recipe(document, path=path)
    _refuse_unknown(document, _SECTIONS, "section")
    inputs = document.get("inputs") or {}
    if not isinstance(inputs, Mapping):
        raise Refusal(f"the recipe's `inputs` must map {', '.join(_INPUTS)} to paths")
    _refuse_unknown(inputs, _INPUTS, "input")
    folder = path.parent if path else Path()
    located = {}
    for name, written in inputs.items():
        if isinstance(written, (str, os.PathLike)):
            located[name] = folder / user_path(written)
        elif written is not None:
            raise Refusal(f"the recipe's input `{name}` must be a path, not {written!r}")
    language = checked_language(document.get("language"))
    return Recipe(document.get("metrics"), located, language, path)


def _refuse_unknown(mapping: Mapping[Any, Any], known: tuple[str, ...], what: str) -> None:
    for name in mapping:
        if name not in known:
            hint = did_you_mean(name, known)
            raise Refusal(f"the recipe has an unknown {what} {name!r}.{hint} {RECIPE_SHAPE}")


class _RecipeLoader(yaml.SafeLoader):
    """Refuses a repeated key: one forgotten dash would otherwise drop a metric in silence."""

    def construct_document(self, node: yaml.Node) -> Any:
        # Aliases let a few lines stand for billions of values, or contain themselves.
        level, count = [node], 0
        for _ in range(_MAX_DEPTH):
            count += sum(len(n.value) for n in level if isinstance(n, yaml.CollectionNode))
            if count > _MAX_VALUES:
                break
            level = [child for parent in level for child in _children(parent)]
        if level:
            limits = f"more than {_MAX_DEPTH} levels deep, or more than {_MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=limits, problem_mark=node.start_mark)
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"`{key.value}` comes twice in one entry"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


# YAML 1.1 reads 1e-3 as text.
_RecipeLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


RECIPE_SHAPE = """A recipe is a list of metrics:
  - name: dnsmos
  - {name: fwhisper_wer, model_tag: openai/whisper-base}
or a mapping with that list under `metrics`, and optionally `inputs` and `language`."""


class EmptyRecipe(Refusal, AssertionError):
    """Also an AssertionError, which is what the public toolkit's callers catch."""


def plan_steps(entries: Any, registry: Registry, language: str | None = None) -> list[Step]:
    """Check every entry, and that no two write different things under one key."""
    if not entries:
        raise EmptyRecipe(f"the recipe names no metric. {RECIPE_SHAPE}")
    if not isinstance(entries, (list, tuple)):
        raise Refusal(f"the recipe's metrics are not a list. {RECIPE_SHAPE}")
    chosen = [_split(number, entry, registry) for number, entry in enumerate(entries, start=1)]
    by_name = {metric.name: given for metric, given in chosen}
    steps = []
    for metric, given in chosen:
        defaults = metric.defaults_from(given, by_name) if metric.defaults_from else {}
        steps.append(Step(metric, {**defaults, **given}, language))
    for step in steps:
        if reserved := [output.key for output in step.outputs if output.key in ROW_PARTS]:
            raise Refusal(f"{step.name} writes `{reserved[0]}`, which every row uses itself")
    for first, second in combinations(steps, 2):
        _refuse_clash(first, second)
    return steps


def _split(number: int, entry: Any, registry: Registry) -> tuple[Metric, dict]:
    options = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(options, Mapping) or not isinstance(options.get("name"), str):
        raise Refusal(f"entry {number} of the recipe has no `name`: {entry!r}. {RECIPE_SHAPE}")
    given = {key: value for key, value in options.items() if key != "name"}
    return registry.find(options["name"]), given


def _refuse_clash(first: Step, second: Step) -> None:
    advice = "Give one of them a `prefix`, such as `prefix: other`."
    if first.name == second.name:
        raise Refusal(f"the recipe lists {first.name} twice. {advice}")
    written = {output.key: output.same_if for output in first.outputs}
    for output in second.outputs:
        if output.key not in written:
            continue
        clash = f"{first.name} and {second.name} both write `{output.key}`"
        if output.same_if is None or written[output.key] is None:
            raise Refusal(f"{clash}. {advice}")
        settings = [step.options | step.field_defaults for step in (first, second)]
        for name in output.same_if:
            shared = all(name in s.parameters | s.setup_parameters for s in (first, second))
            if shared and settings[0].get(name) != settings[1].get(name):
                raise Refusal(f"{clash}, but differ in `{name}`. {advice}")
