"""Which models a recipe's steps ask for, learnt by running their setups under a survey."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from versa.compat.names import is_absent
from versa.engine.module import ScoreModule
from versa.engine.plan import Settings
from versa.engine.recipe import Recipe, load_recipe
from versa.engine.steps import plan_steps
from versa.errors import ModelUnavailable, Refusal, did_you_mean, reason_for
from versa.io.files import user_path
from versa.models.base import Model
from versa.models.hub import ANY_WEIGHTS
from versa.models.sources import Source, known_sources
from versa.models.survey import Need, Purpose, surveying
from versa.models.weights import (
    find_weights,
    modelscope_weights,
    packaged_weights,
    pinned_weights,
)
from versa.registry.step import Step, checked_language
from versa.scorer_shared import all_metrics

_LANGUAGE_FIELDS = ("language", "src_language")
_ENGLISH_ASSUMED = (
    "its models depend on the clips' language, which is taken to be English. Name others with "
    "--language"
)
_NOT_RUN = "its models are not listed, since that would run its code. Scoring this recipe runs it"


@dataclass
class Needs:
    """What one step, or one source, asked for.

    Attributes:
        problem: Why a model cannot be had, other than that it is not downloaded yet.
        remarks: What else the user should know.
    """

    user: str
    models: list[Need] = field(default_factory=list)
    problem: str | None = None
    remarks: list[str] = field(default_factory=list)


def recipe_steps(recipe: Any) -> list[Step]:
    """Of a recipe's path or bundled name, or of a metric's name with its default options."""
    loaded = _load(recipe)
    return _steps(loaded, loaded.metrics)


def _steps(recipe: Recipe, entries: Any) -> list[Step]:
    return plan_steps(entries, all_metrics(), recipe.language, (), recipe.conventions_in_force())


def listed_needs(recipe: Any, languages: Sequence[str]) -> list[Needs]:
    """What a recipe needs, as far as that is known without running the code that it names."""
    search_path = list(sys.path)
    loaded = _load(recipe)
    # Loading makes the recipe's folder importable, where a torch.py would pass for PyTorch.
    sys.path[:] = search_path
    entries, own = loaded.metrics, []
    if isinstance(entries, list):
        own = list(filter(None, map(_own_function, entries)))
        entries = [entry for entry in entries if not _own_function(entry)]
    steps = _steps(loaded, entries) if entries or not own else []
    needs = [step_needs(step, "list", languages) for step in steps]
    return needs + [Needs(name, problem=_NOT_RUN) for name in own]


def _own_function(entry: Any) -> str | None:
    """The `module:function` that a recipe's entry names, if it does."""
    name = entry.get("name") if isinstance(entry, Mapping) else entry
    return name if isinstance(name, str) and ":" in name else None


def _load(recipe: Any) -> Recipe:
    try:
        return load_recipe(recipe)
    except Refusal as refusal:
        if not isinstance(recipe, str) or user_path(recipe).is_file():
            raise
        metrics = [name for m in all_metrics().values() for name in (m.name, *m.aliases)]
        if recipe not in metrics and not is_absent(recipe):
            hint = "" if "Did you mean" in str(refusal) else did_you_mean(recipe, metrics)
            if recipe in known_sources():
                hint = " It is a model: name a metric or a recipe that uses it."
            raise Refusal(f"{refusal}{hint}") from refusal
        return load_recipe([recipe])


def step_needs(step: Step, purpose: Purpose, languages: Sequence[str] = ()) -> Needs:
    """For `fetch`, this is what downloads them.

    Args:
        languages: Those of the clips, where a model depends on them. By default the recipe's.
    """
    needs = Needs(step.name)
    named = [*languages, *(step.field_defaults.get(name) for name in _LANGUAGE_FIELDS)]
    codes = list(dict.fromkeys(filter(None, map(checked_language, named))))
    with surveying(purpose) as survey:
        models = []
        try:
            models = _set_up(step)
        except Refusal as error:
            # A setup may well stumble over the blank that stands for an absent model.
            if purpose != "list" or all(n.weights and not n.incomplete for n in survey.needs):
                if not isinstance(error, ModelUnavailable):
                    raise
                needs.problem = reason_for(error).removeprefix(f"{step.name}: ")
        for model, code in product(models, codes or ["en"]):
            try:
                if model.find_late_weights(code) and not codes:
                    needs.remarks.append(_ENGLISH_ASSUMED)
            except ModelUnavailable as error:
                needs.problem = needs.problem or f"for {code}, {reason_for(error)}"
    needs.models = survey.needs
    needs.remarks += [*survey.altered.values(), *survey.packages.values()]
    if not survey.packages and not needs.problem and (hint := step.metric.install_hint()):
        needs.remarks.append(f"it needs more packages. In a clone of versa, run: {hint}")
    return needs


def source_needs() -> Iterator[Needs]:
    """Each known source, looked for as a run would."""
    for name, source in sorted(known_sources().items(), key=lambda pair: pair[0].lower()):
        needs = Needs(name)
        with surveying("list") as survey:
            try:
                _look_for(source)
            except ModelUnavailable as error:
                needs.problem = str(error)
        needs.models = survey.needs or [Need(name, None)]
        needs.remarks += survey.altered.values()
        yield needs


def _set_up(step: Step) -> list[Model[Any, Any]]:
    """Unlike a run's, this does not insist on the metric's extra before it starts."""
    lenient = copy(step)
    lenient.metric = replace(step.metric, requires=())
    parts = ScoreModule(lenient, Settings().for_metrics).parts
    return [part for part in parts if isinstance(part, Model)]


def _look_for(source: Source) -> None:
    if source.url or source.page:
        pinned_weights(source.name)
    elif source.host == "package":
        packaged_weights(source.name, "")
    elif source.host == "modelscope":
        modelscope_weights(source.name, "", ANY_WEIGHTS)
    else:
        find_weights(source.name, "", ANY_WEIGHTS)
