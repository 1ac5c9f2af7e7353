"""Running a model on public inputs, as any recipe would, and comparing with the known answer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, Literal, NamedTuple

from versa.compat.names import is_absent
from versa.engine.plan import Settings, make_plan
from versa.engine.run import run
from versa.engine.steps import plan_recipe
from versa.errors import Refusal, did_you_mean, reason_for
from versa.inventory.needs import recipe_steps, source_needs, step_needs
from versa.io.files import user_path
from versa.models.answers import Answer, answers_for, known_answers, model_called
from versa.models.base import unload_networks
from versa.models.checks import remember_check
from versa.models.downloads import download, file_here
from versa.models.folders import read_receipt
from versa.models.hub import is_here
from versa.models.sources import Source, known_sources
from versa.models.survey import surveying
from versa.models.weights import Weights
from versa.registry.step import Step
from versa.scorer_shared import all_metrics

Verdict = Literal["passed", "failed", "could not be run", "no answer known"]


class Compared(NamedTuple):
    key: str
    value: float
    answer: Answer

    @property
    def expected(self) -> float:
        return self.answer.values[self.key]

    @property
    def agrees(self) -> bool:
        return abs(self.value - self.expected) <= self.answer.tolerance


class Subject(NamedTuple):
    """A model, and the user's own copy of it if that is what is to be run.

    Attributes:
        obstacle: Why a metric, which `model` then names, could not say which models it uses.
    """

    model: str
    path: str | None = None
    obstacle: str | None = None


@dataclass
class Check:
    """One model's outcome.

    Attributes:
        altered: What is wrong with its files, for which a run would refuse them.
        obstacles: Why some answer could not be compared.
    """

    subject: Subject
    compared: list[Compared] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.altered or not all(each.agrees for each in self.compared):
            return "failed"
        if self.obstacles:
            return "could not be run"
        return "passed" if self.compared else "no answer known"


def subjects_named(names: Sequence[str]) -> list[Subject]:
    """What these names of models, metrics, recipes, or files and folders of weights stand for."""
    return list(dict.fromkeys(subject for name in names for subject in _subjects(name)))


def checkable_models() -> dict[str, bool]:
    """Each model that has an answer, and whether it is on this machine."""
    here = {needs.user: bool(needs.models[0].weights or needs.problem) for needs in source_needs()}
    return {
        answer.model: here.get(answer.model, True) and not _lacks_extra(answer)
        for answer in known_answers()
    }


def check_model(subject: Subject) -> Check:
    """Its weights are downloaded if need be. A pass or a failure is remembered."""
    if subject.obstacle:
        return Check(subject, obstacles=[subject.obstacle])
    check, used = Check(subject), set()
    for answer in answers_for(subject.model):
        with surveying("check") as survey:
            survey.copies = {subject.model: subject.path} if subject.path else {}
            try:
                row, weights = _score(answer)
                check.compared += [Compared(k, _value(row, k), answer) for k in answer.values]
                used |= weights
            except Refusal as refusal:
                check.obstacles.append(reason_for(refusal))
        check.altered = list(dict.fromkeys([*check.altered, *survey.altered.values()]))
    unload_networks()
    for each in used if check.verdict in ("passed", "failed") else ():
        remember_check(each, check.verdict == "passed")
    return check


def _subjects(name: str) -> Iterator[Subject]:
    path = user_path(name)
    if source := known_sources().get(name):
        yield Subject(source.part_of or name)
    elif path.exists() and not _is_recipe(name):
        receipt = read_receipt(path)
        # A link's own name counts first: what it points to may be named by a digest.
        called = model_called(path.name) or model_called(path.resolve().name)
        model = model_called(receipt.name) if receipt else called
        yield Subject(model or name, name)
    elif name.count("/") == 1 and is_here(name):
        yield Subject(name)
    else:
        for step in _steps(name):
            yield from _subjects_of_step(step)


def _is_recipe(name: str) -> bool:
    """A folder of results may well be named after its recipe or metric."""
    with suppress(Refusal):
        return user_path(name).suffix in (".yaml", ".yml", ".json") or bool(recipe_steps(name))
    return False


def _steps(name: str) -> list[Step]:
    try:
        return recipe_steps(name)
    except Refusal as refusal:
        if user_path(name).is_file() or is_absent(name):
            raise
        hint = did_you_mean(name, [*all_metrics(), *known_sources()])
        raise Refusal(
            f"{name!r} is no model, metric, recipe or file that versa knows.{hint} "
            "`versa models list` names the models."
        ) from refusal


def _subjects_of_step(step: Step) -> Iterator[Subject]:
    needs = step_needs(step, "list")
    if needs.problem:
        yield Subject(step.name, obstacle=needs.problem)
    for need in needs.models:
        if need.weights and need.weights.own:
            yield Subject(model_called(need.weights.name) or need.tag, need.tag)
        else:
            source = known_sources().get(need.tag)
            yield Subject(source.part_of or need.tag if source else need.tag)
    if not needs.models and answers_for(step.metric.name):
        yield Subject(step.metric.name)


def _lacks_extra(answer: Answer) -> bool:
    return all_metrics().find(answer.entry["name"]).install_hint() is not None


def _score(answer: Answer) -> tuple[Mapping[str, Any], set[Weights]]:
    item = {
        name: str(file_here(value) or download(value)) if isinstance(value, Source) else value
        for name, value in answer.item.items()
    }
    inputs = {"manifest": [{"key": "check", **item}]}
    settings = Settings(no_cache=True, num_workers=0)
    planned = plan_recipe(all_metrics(), [answer.entry], conventions="default")
    plan = make_plan(planned, inputs, settings)
    rows: list[Mapping[str, Any]] = []
    run(plan, rows.append)
    if errors := rows[0].get("errors"):
        raise Refusal("; ".join(map(str, errors.values())))
    parts = (part for module in plan.modules.values() for part in module.parts)
    weights = (part for part in parts if isinstance(part, Weights))
    # Not its helpers, such as the voice detector beside a recogniser.
    return rows[0], {each for each in weights if each.own or each.name == answer.model}


def _value(row: Mapping[str, Any], key: str) -> float:
    name, *positions = key.split(".")
    return float(reduce(getitem, map(int, positions), row[name]))
