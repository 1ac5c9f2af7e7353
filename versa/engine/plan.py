"""The preflight: everything that can be refused is refused here, cheapest checks first."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from versa.engine.items import ItemSet, gather_items
from versa.engine.journal import check_output_file
from versa.engine.recipe import Recipe, load_recipe
from versa.engine.settings import Settings
from versa.errors import Refusal
from versa.io.cache import use_cache
from versa.io.corpora.lists import IoMode
from versa.io.files import user_path
from versa.models.runtime import gpu_count, select_gpu
from versa.registry.module import ScoreModule
from versa.registry.step import Step, checked_language
from versa.registry.steps import plan_steps
from versa.scorer_shared import all_metrics

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """`listed_files` are what the run reads besides audio: recipe, lists and fields' files."""

    modules: Mapping[str, ScoreModule]
    item_set: ItemSet
    settings: Settings
    output_file: Path | None = None
    shard: tuple[int, int] | None = None
    listed_files: Sequence[str | Path] = ()


def make_plan(
    score_config: Any,
    inputs: Mapping[str, Any],
    settings: Settings,
    output_file: str | os.PathLike[str] | None = None,
    *,
    language: str | None = None,
    io: IoMode = "auto",
    fs: int | None = None,
    no_match: bool = False,
    shard: tuple[int, int] | None = None,
) -> Plan:
    """Check a recipe, its inputs and the output file, then find the models. None is loaded.

    Args:
        inputs: Any of `pred`, `gt`, `text` and `manifest`, overriding the recipe's. None
            removes the recipe's.
        shard: Score only the I-th of N equal runs of items, counting from 1.
    """
    recipe = load_recipe(score_config)
    language = recipe.language if language is None else checked_language(language)
    steps = plan_steps(recipe.metrics, all_metrics(), language)
    if no_match:
        steps = _without_paired_steps(steps)
    merged = {**_recipe_inputs(recipe, inputs), **inputs}
    given = {name: value for name, value in merged.items() if value is not None}
    takes_references = {step.metric.whole_set for step in steps if step.takes("gt")}
    file_fields = {name for step in steps for name in step.metric.files}
    item_set = gather_items(
        given,
        io,
        fs,
        pair_references=not no_match and takes_references != {True},
        file_fields=file_fields,
    )
    if not settings.tolerate_unavailable:
        for step in steps:
            _require_inputs(step, item_set)
    output = None if output_file is None else user_path(output_file)
    in_fields = ((item.fields or {}).get(name) for name in file_fields for item in item_set.items)
    named = (recipe.path, *given.values(), *in_fields)
    listed = [path for path in named if isinstance(path, (str, Path))]
    if output is not None:
        check_output_file(output, chain(listed, item_set.audio_files()))
    if shard is not None:
        item_set = _shard_of(item_set, steps, *shard)
    with use_cache(settings.open_cache()):
        return Plan(set_up(steps, settings), item_set, settings, output, shard, listed)


def set_up(
    steps: Sequence[Step], settings: Settings, takes_gpu: bool = True
) -> dict[str, ScoreModule]:
    """Choosing a GPU takes some of its memory, so a CPU worker passes `takes_gpu=False`."""
    # With Ray the GPUs may all be on other machines.
    if settings.use_gpu and takes_gpu:
        if gpu_count():
            select_gpu(settings.rank or 0)
        elif not settings.ray:
            raise Refusal("--use_gpu was given, but PyTorch finds no CUDA device")
    return {
        step.name: ScoreModule(step, settings.for_metrics, settings.tolerate_unavailable)
        for step in steps
    }


def _recipe_inputs(recipe: Recipe, overrides: Mapping[str, Any]) -> Mapping[str, Path]:
    """Those of the recipe's inputs that can belong with the caller's."""
    if overrides.get("manifest") is not None:
        return {}
    if overrides.get("pred") is None:
        return recipe.inputs
    # The bundled clips are no reference for anybody's own audio.
    bundled = "/egs/sample/"
    return {
        k: path for k, path in recipe.inputs.items() if bundled not in path.resolve().as_posix()
    }


def _shard_of(item_set: ItemSet, steps: Sequence[Step], index: int, count: int) -> ItemSet:
    items = item_set.items
    if not 1 <= index <= count:
        raise Refusal(f"--shard {index}/{count}: shards count from 1 to {count}")
    if count > len(items):
        raise Refusal(f"--shard {index}/{count}: there are only {len(items)} items")
    if whole := [step.name for step in steps if step.metric.whole_set]:
        raise Refusal(f"{whole[0]} scores the whole set at once; run it without --shard")
    first, last = (len(items) * edge // count for edge in (index - 1, index))
    return replace(item_set, items=items[first:last])


def _without_paired_steps(steps: Sequence[Step]) -> list[Step]:
    paired = [step for step in steps if "gt" in step.needs and not step.metric.whole_set]
    if len(paired) == len(steps):
        raise Refusal("--no_match leaves no metric: each one in the recipe needs a reference")
    for step in paired:
        logger.warning("--no_match leaves out %s, which needs a reference", step.name)
    return [step for step in steps if step not in paired]


def _require_inputs(step: Step, item_set: ItemSet) -> None:
    fields = [name for name in step.metric.instead_of_gt if name not in step.options]
    if fields and not any(item_set.has(n) or n in step.field_defaults for n in ("gt", *fields)):
        raise Refusal(f"{step.name} needs --gt, or --manifest with a `{fields[0]}` field")
    for name in step.needs:
        if item_set.has(name) or (name == "gt" and step.metric.whole_set and item_set.references):
            continue
        if name in ("pred", "gt", "text"):
            raise Refusal(f"{step.name} needs --{name}, or a `{name}` field in the manifest")
        raise Refusal(f"{step.name} needs --manifest with a `{name}` field")
