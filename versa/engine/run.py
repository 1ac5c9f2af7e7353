"""Carrying out a plan: rows in input order, then the whole-set metrics and the summary."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import cast

from versa.engine.chunk import Task
from versa.engine.decoded import DecodedItem, read_or_error
from versa.engine.plan import Plan
from versa.engine.scoring import ScoreModule
from versa.engine.signals import clips_of
from versa.engine.trial import with_outputs
from versa.engine.workers.dispatch import Rows, Workers
from versa.errors import CannotScore, Refusal
from versa.inputs.items import ItemSet
from versa.io.audio import Clip
from versa.io.cache import use_cache
from versa.io.held import release_held
from versa.io.sources import AudioSource
from versa.models.base import unload_networks
from versa.models.weights.check import warn_of_unchecked
from versa.registry.entry import OwnMetric
from versa.results.format import (
    DURATION,
    Entry,
    Row,
    Summary,
    Tally,
    declaration_of,
    new_summary,
    range_of,
)
from versa.results.units import chosen_field
from versa.results.writer import ResultWriter
from versa.stats.reductions import Ratio

logger = logging.getLogger(__name__)


def run(
    plan: Plan,
    on_row: Callable[[Row], None] = lambda row: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """Score every item, write the result files if there is an output, and return the summary.

    Args:
        on_row: Given each finished row, in input order.
        on_progress: Given the units of work done, and their total.
    """
    if plan.settings.resume and plan.output_file is None:
        raise Refusal("--resume needs the --output_file of the run to resume")
    with ExitStack() as stack:
        stack.callback(release_held)
        stack.enter_context(use_cache(plan.settings.open_cache()))
        plan = with_outputs(plan)
        require_field(plan, chosen_field(plan.settings.cluster))
        tallies = empty_tallies(plan)
        path, writer = plan.output_file, None
        if path is None and plan.settings.scoring_mode == "metric":
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "rows"
        if path is not None:
            flat = plan.settings.row_format == "flat"
            writer = stack.enter_context(ResultWriter(path, corpus_keys(plan), flat))
            if plan.settings.resume:
                score_keys = [output.key for step in plan.steps for output in step.outputs]
                writer.require_resumable({item.key for item in plan.item_set.items}, score_keys)
        for name, module in plan.modules.items():
            # A model without weights or an address has only its kind for a name.
            if named := [str(model) for model in module.models if str(model) != model.kind]:
                logger.info("%s uses %s", name, ", ".join(named))
        warn_of_unchecked(part for module in plan.modules.values() for part in module.parts)
        for row in stack.enter_context(closing(_final_rows(plan, writer, on_progress))):
            for tally in tallies.values():
                tally.add(row)
            on_row(row)
        summary = summary_of(plan, tallies)
        if writer:
            writer.finish(summary)
    return summary


def require_field(plan: Plan, field: str | None) -> None:
    """Refuse to group the items by a field that no row will have."""
    written = {DURATION, *(output.key for step in plan.steps for output in step.outputs)}
    if field and not (plan.item_set.has(field) or field in written):
        raise Refusal(f"grouping by {field} needs --manifest with a `{field}` field")


def empty_tallies(plan: Plan) -> dict[str, Tally]:
    signatures = {name: plan.signature(module) for name, module in plan.modules.items()}
    return {
        output.key: Tally(
            step.name,
            output.better,
            output.reduction,
            signatures.get(step.name, {}),
            output.pass_fail,
            bool(output.texts) and isinstance(output.reduction, Ratio),
            declaration_of(step.metric, output) if isinstance(step.metric, OwnMetric) else None,
            range_of(output),
            plan.settings.cluster,
        )
        for step in plan.steps
        for output in step.outputs
        if output.reduction is not None
    }


def corpus_keys(plan: Plan) -> list[str]:
    """The outputs that the public toolkit reports for a corpus and not for each clip."""
    return [
        output.key
        for step in plan.steps
        for output in step.outputs
        if output.reduction and (output.in_corpus_file or step.metric.whole_set)
    ]


def _final_rows(
    plan: Plan, writer: ResultWriter | None, on_progress: Callable[[int, int], None]
) -> Rows:
    """The last pass's rows. Metric mode makes one pass a step, each resuming the one before."""
    modules = sorted(plan.modules.values(), key=lambda module: module.step.metric.derived)
    by_metric, items = plan.settings.scoring_mode == "metric", plan.item_set.items
    passes = [[module] for module in modules] if by_metric and modules else [modules]
    # Whether each item has work in each pass.
    busy = [[any(item.calls_for(m.step) for m in active) for item in items] for active in passes]
    done, total = 0, max(1, sum(map(sum, busy)))
    on_progress(done, total)
    for number, active in enumerate(passes):
        if writer:
            writer.start(resume=plan.settings.resume or number > 0)
        tasks = (Task(item, writer.previous_row(item.key) if writer else Row()) for item in items)
        with Workers() as workers, closing(workers.rows(plan, active, tasks)) as rows:
            for row, was_busy in zip(rows, busy[number], strict=True):
                if writer:
                    writer.write(row)
                if was_busy:
                    on_progress(done := done + 1, total)
                if active is passes[-1]:
                    yield row
        if by_metric:
            unload_networks()


def summary_of(plan: Plan, tallies: Mapping[str, Tally]) -> Summary:
    entries = {key: tally.entry() for key, tally in tallies.items()}
    scored = {entry["step"] for entry in entries.values() if entry["scored"]}
    for module in plan.modules.values():
        step = module.step
        if step.metric.whole_set:
            _score_whole_set(module, plan.item_set, entries)
        # A derived metric is also signed by the metrics whose values it took.
        others = [m for m in plan.modules.values() if m is not module and step.reads(m.step)]
        parts = {m.step.name: plan.signature(m) for m in others if m.step.name in scored}
        for output in step.outputs if others else ():
            if output.reduction:
                entries[output.key]["signature"] = module.signature | {"parts": parts}
    items, left_out = plan.item_set.items, plan.item_set.missing
    summary = new_summary(len(items), left_out or (i.key for i in items if i.absent), entries)
    if summary["missing"]:
        summary["subset"] = bool(left_out)
    if plan.elsewhere:
        summary["missing_lengths"] = _reference_lengths(plan)
    if any(step.conventions == "toolkit" for step in plan.steps):
        summary["conventions"] = "toolkit"
    if plan.settings.cluster:
        summary["cluster"] = plan.settings.cluster
    summary["inputs"] = list(plan.inputs)
    if plan.shard:
        summary["shard"] = list(plan.shard)
    if plan.item_set.corpus:
        summary["corpus"] = plan.item_set.corpus
    if plan.protocol:
        summary["protocol"] = plan.protocol
    if plan.ranking:
        summary["ranking"] = {category: list(keys) for category, keys in plan.ranking.items()}
    return summary


def _reference_lengths(plan: Plan) -> dict[str, list[int | None]]:
    """Each error rate's deletions for the items left to other jobs, should no job have them."""
    lengths = {}
    for module in plan.modules.values():
        step = module.step
        if rates := [o for o in step.own_outputs if o.texts and isinstance(o.reduction, Ratio)]:
            applying = (item if item.calls_for(step) else None for item in plan.elsewhere)
            found = [module.score(DecodedItem(item)).values if item else {} for item in applying]
            for rate in rates:
                deleted = cast(Ratio, rate.reduction).numerator[0]
                lengths[step.prefix + rate.key] = [values.get(deleted) for values in found]
    return lengths


class _ClipSet:
    """Clips that are decoded as they are asked for; unreadable ones are left out and recorded."""

    def __init__(self, sources: Sequence[AudioSource], channels: str | int) -> None:
        self.sources, self.channels = sources, channels
        self.failures: dict[int, CannotScore] = {}

    def __iter__(self) -> Iterator[Clip]:
        for index, source in enumerate(self.sources):
            try:
                if isinstance(audio := read_or_error(source), CannotScore):
                    raise audio
                yield from clips_of(audio, self.channels)
            except CannotScore as failure:
                self.failures[index] = failure


def _score_whole_set(module: ScoreModule, item_set: ItemSet, entries: dict[str, Entry]) -> None:
    """Fill in the part of each output's entry that rows cannot give."""
    channels, count = module.step.channels, len(item_set.items)
    predictions = _ClipSet([i.pred for i in item_set.items if i.pred is not None], channels)
    references = _ClipSet(item_set.references, channels)
    sets = {"pred_set": predictions, "gt_set": references}
    given = {name: clips for name, clips in sets.items() if clips.sources}
    outcome = module.call({name: given[name] for name in module.step.parameters if name in given})
    notes = [outcome.note] if outcome.note else []
    if references.failures:
        first = next(iter(references.failures.values()))
        notes.append(f"{len(references.failures)} references were left out, such as: {first}")
    left_out = Counter(failure.code for failure in predictions.failures.values())
    left_out += Counter(missing_input=count - len(predictions.sources))
    for output in module.step.own_outputs:
        entry, value = entries[module.step.prefix + output.key], outcome.values.get(output.key)
        failed = left_out if value is not None else Counter([outcome.code or ""] * count)
        if value is None and not outcome.error:
            entry["not_applicable"] = count
        else:
            entry["value"], entry["failed"] = value, failed.total()
            entry["scored"] = count - failed.total()
        if entry["failed"]:
            entry["failed_by_code"] = dict(failed)
        if outcome.error:
            entry["error"] = outcome.error
        if notes:
            entry["note"] = "; ".join(notes)
