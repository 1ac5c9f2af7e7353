"""One evaluation: the samples go through the engine, and out to MER-Factory's files."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from versa.benchmarks.mer.discovery import Discovery
from versa.benchmarks.mer.recipe import Options, item_for, recipe_for
from versa.benchmarks.mer.writer import EVALUATION_FILE, csv_text, evaluation_text
from versa.engine.inputs import ItemSet
from versa.engine.plan import Plan, Settings, make_plan
from versa.engine.run import run
from versa.errors import Refusal, did_you_mean
from versa.io.files import write_text
from versa.results.format import Row, Summary
from versa.scorer_shared import all_metrics
from versa.utterance_metrics.mer_composite import CompositeWeights


class Findings(NamedTuple):
    """The ranked rows, their summary, and why any file could not be written."""

    ranking: list[Row]
    summary: Summary
    unwritten: dict[Path, str]


def prepare(
    found: Discovery,
    options: Options,
    settings: Settings,
    result_file: Path,
    other_outputs: Iterable[Path | None],
) -> Plan:
    """Refuse wrong options and outputs, then find the models that some sample needs."""
    known = CompositeWeights._fields
    for name in options.weights:
        if name not in known:
            raise Refusal(
                f"--weights takes only {', '.join(known)}, not {name!r}.{did_you_mean(name, known)}"
            )
    return make_plan(
        all_metrics(),
        recipe_for(options),
        ItemSet([item_for(sample, options) for sample in found.samples], list(found.skipped)),
        replace(settings, tolerate_unavailable=True),
        result_file,
        other_outputs=other_outputs,
        other_inputs=[file for sample in found.samples for file in sample.files],
    )


def evaluate(
    found: Discovery,
    plan: Plan,
    csv_file: Path | None,
    per_sample: bool,
    on_progress: Callable[[int, int], None],
) -> Findings:
    """Score the samples and write every output. One that cannot be written stops no other."""
    rows: list[Row] = []
    summary = run(plan, rows.append, on_progress)
    findings = Findings(ranked(rows), summary, {})
    paired = zip(found.samples, rows, strict=True) if per_sample else ()
    texts = {sample.folder / EVALUATION_FILE: evaluation_text(row) for sample, row in paired}
    for path, text in (
        texts | ({csv_file: csv_text(findings.ranking)} if csv_file else {})
    ).items():
        try:
            write_text(path, text)
        except OSError as error:
            findings.unwritten[path] = error.strerror or str(error)
    return findings


def ranked(rows: Iterable[Row]) -> list[Row]:
    """By falling `scored_weight`, then by falling composite, then by name.

    A composite of the easy parts alone is often higher than a full one, and must not lead.
    """
    return sorted(
        rows,
        key=lambda row: (-(row["scored_weight"] or 0), -(row["composite_score"] or 0), row.key),
    )
