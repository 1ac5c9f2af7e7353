"""A run's settings and its preflight: all that can be refused is refused here, cheapest first."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from versa.engine.protocol import check_ranking, protocol_of
from versa.engine.recipe import Recipe, is_bundled_sample, load_recipe, only_steps, plan_steps
from versa.engine.scoring import ScoreModule
from versa.errors import Refusal
from versa.inputs.corpora.separation import is_separation_corpus
from versa.inputs.gather import gather_items
from versa.inputs.items import Item, ItemSet, lacking_inputs
from versa.inputs.options import InputOptions
from versa.inputs.protected import inputs_to_record, protected, recipe_files, unpaired_files
from versa.io.cache import Cache, use_cache
from versa.io.cache_size import default_cache_folder
from versa.io.files import user_path
from versa.models.runtime import Precision, gpu_count, select_gpu
from versa.models.weights import require_package
from versa.registry.step import Step, checked_language
from versa.registry.table import Registry
from versa.results.absent import require_few_absent
from versa.results.format import Protocol, Signature
from versa.results.paths import check_outputs, result_paths
from versa.results.writer import stored_keys


@dataclass(frozen=True)
class Settings:
    """The scorer's flags of the same names.

    Attributes:
        tolerate_unavailable: A model that cannot be had fails each item instead of the run.
        lasting_workers: They serve batch after batch beside a training run, which needs the cores.
        shared_folder: Where workers claim work, and share it if there is no cache on disk.
    """

    use_gpu: bool = False
    rank: int | None = None
    cache_folder: str | Path | None = None
    no_cache: bool = False
    resume: bool = False
    scoring_mode: Literal["utterance", "metric"] = "utterance"
    num_workers: int | None = None
    batch_size: int = 8
    timeout: float | None = None
    precision: Precision = "exact"
    ray: str | None = None
    tolerate_unavailable: bool = False
    row_format: Literal["full", "flat"] = "full"
    lasting_workers: bool = False
    shared_folder: Path | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name, least in (("num_workers", 0), ("batch_size", 1), ("timeout", 1)):
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise Refusal(f"--{name} must be at least {least}, not {value}")
        if self.precision not in ("exact", "fast"):
            raise Refusal(f"precision must be 'exact' or 'fast', not {self.precision!r}")
        if self.ray:
            require_package("ray", extra="ray")

    @property
    def for_metrics(self) -> dict[str, Any]:
        """What setup and inference functions may ask for by name."""
        return {"use_gpu": self.use_gpu, "precision": self.precision}

    def open_cache(self) -> Cache:
        folder = None if self.no_cache else user_path(self.cache_folder or default_cache_folder())
        return Cache(folder or self.shared_folder, claims=self.shared_folder)


logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """A run that passed its preflight.

    Attributes:
        modules: The steps that some item calls for, set up.
        reference_fields: Those of the steps' `reference_field`s that some item has.
        elsewhere: Items of the test set that are left to the other jobs of a split run.
    """

    steps: Sequence[Step]
    modules: Mapping[str, ScoreModule]
    item_set: ItemSet
    settings: Settings
    output_file: Path | None = None
    shard: tuple[int, int] | None = None
    protocol: Protocol | None = None
    ranking: Mapping[str, Sequence[str]] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    reference_fields: Collection[str] = ()
    elsewhere: Sequence[Item] = ()

    def signature(self, module: ScoreModule) -> Signature:
        """Which reference a step takes is known only with the items."""
        if (name := module.step.reference_field) not in self.reference_fields:
            return module.signature
        return module.signature | {"options": module.signature["options"] | {"against": name}}


def make_plan(
    registry: Registry,
    score_config: Any,
    inputs: Mapping[str, Any] | ItemSet,
    settings: Settings,
    output_file: str | os.PathLike[str] | None = None,
    *,
    language: str | None = None,
    conventions: str | None = None,
    options: InputOptions = InputOptions(),  # noqa: B008 (it is frozen)
    no_match: bool = False,
    subset: bool = False,
    shard: tuple[int, int] | None = None,
    only: Sequence[str] = (),
    changes: Sequence[str] = (),
    other_outputs: Iterable[Path | None] = (),
    other_inputs: Iterable[Path] = (),
) -> Plan:
    """Check a recipe, its inputs and the output file, then find the models. None is loaded.

    Args:
        inputs: The items; or any of `INPUT_NAMES`, overriding the recipe's. None removes the
            recipe's.
        subset: Leave out the test set's items that have no output.
        only: Run just the entries that write these keys.
        changes: Options of the recipe to replace, each as `ENTRY.OPTION=VALUE`.
        shard: Score only the I-th of N equal runs of items, counting from 1.
        other_outputs: Further files that the caller will write.
        other_inputs: Further files that no output may replace.
    """
    recipe = load_recipe(score_config)
    language = recipe.language if language is None else checked_language(language)
    output = None if output_file is None else user_path(output_file)
    in_force = recipe.conventions_in_force(conventions)
    steps = plan_steps(recipe.metrics, registry, language, changes, in_force)
    check_ranking(recipe, steps)
    if only:
        # A resumed file keeps the scores that it has, so entries can be run one after another.
        held = stored_keys(output) if output and settings.resume else set()
        scores = (out.key for step in steps for out in step.outputs if out.reduction)
        steps = only_steps(steps, [*only, *held.intersection(scores)])
    if no_match:
        steps = _without_paired_steps(steps)
    file_fields = {name for step in steps for name in step.metric.files}
    if isinstance(inputs, ItemSet):
        item_set, given = inputs, {}
    else:
        merged = {**_recipe_inputs(recipe, inputs), **inputs}
        given = {name: value for name, value in merged.items() if value is not None}
        takes_references = {step.metric.whole_set for step in steps if step.takes("gt")}
        paired = not no_match and takes_references != {True}
        item_set = gather_items(given, options, steps, paired)
        steps = _without_lacking_optional_steps(steps, item_set)
        for step in steps:
            _require_inputs(step, steps, item_set)
        if is_separation_corpus([item.key for item in item_set.items]):
            logger.warning(
                "Each source is paired by its folder's name. Separated sources come in any order: "
                "add the metric `separation` to the recipe to match them."
            )
    elsewhere: list[Item] = []
    if subset:
        item_set = _with_unwritten_as_absent(item_set, steps).present_only()
    elif recipe.protocol is not None or in_force == "toolkit":  # Their originals skip such items.
        item_set = item_set.present_only()
    elif _is_job(settings, output):
        item_set, elsewhere = item_set.present_only(), [i for i in item_set.items if i.absent]
    require_few_absent([item.key for item in item_set.items if item.absent], len(item_set.items))
    needed = [step for step in steps if any(item.calls_for(step) for item in item_set.items)]
    in_fields = (item.fields.get(name) for name in file_fields for item in item_set.items)
    named = (recipe.path, *given.values(), *in_fields, *item_set.listed_in)
    unpaired = unpaired_files(item_set.references, (item.gt for item in item_set.items))
    read = inputs_to_record(
        chain(named, other_inputs, unpaired, recipe_files(steps)), item_set.corpus
    )
    outputs = [*(result_paths(output) if output else ()), *other_outputs]
    check_outputs(outputs, chain(protected(read, item_set.corpus), item_set.audio_files()))
    own = item_set if shard is None else _shard_of(item_set, steps, *shard)
    with use_cache(settings.open_cache()):
        modules = set_up(needed, settings)
    protocol = protocol_of(recipe, modules, item_set, registry)
    plan = Plan(steps, modules, own, settings, output, shard, protocol, recipe.ranking, read)
    return replace(plan, reference_fields=reference_fields_in(item_set, steps), elsewhere=elsewhere)


def reference_fields_in(item_set: ItemSet, steps: Sequence[Step]) -> set[str]:
    return {name for step in steps if (name := step.reference_field) and item_set.has_audio(name)}


def _is_job(settings: Settings, output: Path | None) -> bool:
    """Whether this is one of ESPnet's jobs, each of which is given all the references."""
    is_part = output is not None and re.fullmatch(r"result\.\d+\.txt", output.name)
    return bool(is_part) or settings.row_format == "flat"


def _with_unwritten_as_absent(item_set: ItemSet, steps: Sequence[Step]) -> ItemSet:
    """A list or manifest may name an output that was never written, or leave its cell empty."""
    needs = {name for step in steps for name in step.needs}

    def is_absent(item: Item) -> bool:
        if "pred" in needs and not (item.pred and all(map(os.path.exists, item.pred.files()))):
            return True
        return item.absent or ("hyp" in needs and item.fields.get("hyp") is None)

    items = [item._replace(absent=is_absent(item)) for item in item_set.items]
    if all(item.absent for item in items):
        raise Refusal(f"--subset leaves nothing: no item has an output, not even {items[0].key!r}")
    return replace(item_set, items=items)


def set_up(
    steps: Sequence[Step], settings: Settings, takes_gpu: bool = True
) -> dict[str, ScoreModule]:
    """Choosing a GPU takes some of its memory, so a CPU worker passes `takes_gpu=False`."""
    # With Ray the GPUs may all be on other machines.
    if settings.use_gpu and takes_gpu:
        if not gpu_count() and not settings.ray:
            raise Refusal("--use_gpu was given, but PyTorch finds no CUDA device")
        # Without a rank, the calling program keeps the device that it chose.
        if gpu_count() and settings.rank is not None:
            select_gpu(settings.rank)
    return {
        step.name: ScoreModule(step, settings.for_metrics, settings.tolerate_unavailable)
        for step in steps
    }


def _recipe_inputs(recipe: Recipe, overrides: Mapping[str, Any]) -> Mapping[str, Path]:
    """Those of the recipe's inputs that can belong with the caller's."""
    if overrides.get("manifest") is not None:
        return {}
    if overrides.get("pred") is None and overrides.get("hyp") is None:
        return recipe.inputs
    # The bundled clips are no reference for anybody's own audio.
    return {name: path for name, path in recipe.inputs.items() if not is_bundled_sample(path)}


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


def _without_lacking_optional_steps(steps: Sequence[Step], item_set: ItemSet) -> list[Step]:
    optional = (step for step in steps if step.common["optional"])
    lacking = {s: names for s in optional for names in lacking_inputs(s, steps, item_set)}
    if len(lacking) == len(steps):
        return list(steps)
    for step, names in lacking.items():
        logger.warning("Leaving out %s, since no item has `%s`", step.name, names[0])
    return [step for step in steps if step not in lacking]


def _require_inputs(step: Step, steps: Sequence[Step], item_set: ItemSet) -> None:
    if step.when and step.metric.whole_set:
        raise Refusal(f"{step.name} scores the whole set, so it takes no `when`")
    if not any(item.calls_for(step) for item in item_set.items):
        wanted = " and ".join(
            f"a `{name}` among {sorted(each)}" for name, each in step.when.items()
        )
        raise Refusal(f"{step.name} applies to nothing: no item has {wanted}")
    for name, warning in step.metric.warn_without.items():
        if name not in step.field_defaults and not item_set.has(name):
            logger.warning("%s has no %s, so %s", step.name, name, warning)
    for names in lacking_inputs(step, steps, item_set):
        if names[1:]:
            raise Refusal(f"{step.name} needs --gt, or --manifest with a `{names[1]}` field")
        if (name := names[0]) == "gt" and step.reference_field:
            field_name = f"a `gt` or `{step.reference_field}` field"
            raise Refusal(f"{step.name} needs --gt, or {field_name} in the manifest")
        if name in ("pred", "gt", "text", "hyp"):
            raise Refusal(f"{step.name} needs --{name}, or a `{name}` field in the manifest")
        raise Refusal(f"{step.name} needs --manifest with a `{name}` field")
