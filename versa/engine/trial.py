"""Finding out which keys a user's function writes, by trying it on the first items."""

from contextlib import closing
from dataclasses import replace

from versa.engine.chunk import Task
from versa.engine.plan import Plan, set_up
from versa.engine.recipe import check_keys
from versa.engine.workers.dispatch import Workers
from versa.errors import Refusal
from versa.registry.step import Step
from versa.results.format import Outcome, Row


def with_outputs(plan: Plan) -> Plan:
    """The plan with every step's outputs declared. No item is scored twice for it.

    A function that fails on every item gets one key, its name.
    """
    for step in [step for step in plan.steps if not step.metric.outputs]:
        outcomes = _tried(plan, step)
        values = {key: value for each in outcomes.values() for key, value in _own(each).items()}
        declared = step.with_outputs(step.metric.outputs_for(values or {step.metric.name: None}))
        items = [
            item._replace(tried={**item.tried, step.name: outcomes[item.key]})
            if item.key in outcomes
            else item
            for item in plan.item_set.items
        ]
        plan = replace(
            plan,
            steps=[declared if each is step else each for each in plan.steps],
            modules={**plan.modules, **set_up([declared], plan.settings)},
            item_set=replace(plan.item_set, items=items),
        )
        check_keys(plan.steps)
    return plan


def _tried(plan: Plan, step: Step) -> dict[str, Outcome]:
    """By key, up to the first items that give a value."""
    if step.metric.derived:
        raise Refusal(f"{step.name} is derived from other metrics, so it must declare its outputs")
    waiting = [item for item in plan.item_set.items if item.calls_for(step)]
    outcomes: dict[str, Outcome] = {}
    with Workers() as workers:
        while waiting and not any(each.values for each in outcomes.values()):
            count = max(1, len(outcomes))
            items, waiting = waiting[:count], waiting[count:]
            alone = replace(plan, steps=[step], item_set=replace(plan.item_set, items=items))
            with closing(workers.rows(alone, [plan.modules[step.name]], map(Task, items))) as rows:
                outcomes |= {row.key: _outcome(row, step) for row in rows}
    return outcomes


def _outcome(row: Row, step: Step) -> Outcome:
    values = {key.removeprefix(step.prefix): value for key, value in row.scores.items()}
    return (row.outcome(step) or Outcome())._replace(values=values)


def _own(outcome: Outcome) -> dict[str, object]:
    """Without the lists that the engine adds for channels and sources."""
    added = {f"{key}_{kind}" for key in outcome.values for kind in ("channels", "sources")}
    return {key: value for key, value in outcome.values.items() if key not in added}
