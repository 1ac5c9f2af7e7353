"""Rows and summaries. docs/results.md describes their fields."""

import json
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

import numpy as np

from versa import __version__
from versa.errors import CannotScore, reason_for
from versa.registry.entry import Metric, Output
from versa.registry.step import Step
from versa.results.units import Labels
from versa.stats.intervals import Scale, pooled_interval, pooled_value
from versa.stats.reductions import F1, Ratio, Reduction, WholeSet, from_json, to_json

RESULT_FORMAT = 1
# The keys of a row that are not scores.
ROW_PARTS = ("key", "input", "errors", "error_codes", "notes")
# Under `input`. Many manifests have a `duration` of their own, in any unit.
DURATION = "pred_duration_s"
# Under `input`, and true if the item is in the test set but not among the outputs.
ABSENT = "output_absent"
# Under `input`: by function that declares no outputs, the keys that it returned for this item.
RETURNED = "returned_keys"

Signature = Mapping[str, Any]


def measured_keys(audio_names: Iterable[str]) -> list[str]:
    """The keys under `input` that come from reading this audio."""
    kinds = ("digest", "channels_digest", "channel_count")
    return [DURATION, *(f"{name}_{kind}" for name in audio_names for kind in kinds)]


class Outcome(NamedTuple):
    """One step's result for one item. An empty outcome means that the step does not apply.

    Attributes:
        values: Under the metric's own keys, without any prefix.
        result_id: Identifies the settings and content behind the values, for resuming.
    """

    values: Mapping[str, Any] = {}
    error: str | None = None
    note: str | None = None
    code: str | None = None
    side: str | None = None
    result_id: str | None = None

    @classmethod
    def of_failure(cls, failure: CannotScore) -> "Outcome":
        return cls(failure.partial, reason_for(failure), code=failure.code, side=failure.side)


class Row(dict[str, Any]):
    """One item's results: `key`, the metrics' keys, then `input` and any errors and notes."""

    @classmethod
    def of(
        cls,
        outcomes: Iterable[tuple[Step, Outcome]],
        notes: Mapping[str, str],
        key: str | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> "Row":
        row = cls() if key is None else cls(key=key)
        errors, codes, result_ids, returned, notes = {}, {}, {}, {}, dict(notes)
        for step, outcome in outcomes:
            if not step.metric.outputs:
                returned[step.name] = list(outcome.values)
            for output in step.own_outputs or step.metric.outputs_for(outcome.values):
                name, value = step.prefix + output.key, outcome.values.get(output.key)
                # If two steps write one key, the value of the step that pools it is kept.
                is_wanted = output.reduction or row.get(name) is None
                if output.in_rows and is_wanted and not (output.optional and value is None):
                    row[name] = value
            if outcome.error:
                errors[step.name] = outcome.error
                codes[step.name] = {"code": outcome.code, "side": outcome.side}
            elif outcome.result_id:
                # A failure gets no id, so a resumed run tries it again.
                result_ids[step.name] = outcome.result_id
            if outcome.note:
                notes[step.name] = outcome.note
        described = None if inputs is None else {**inputs, "result_ids": result_ids}
        if described and returned:
            described[RETURNED] = returned
        parts = {"input": described, "errors": errors, "error_codes": codes, "notes": notes}
        row.update({name: part for name, part in parts.items() if part})
        return row

    @property
    def key(self) -> str:
        return self["key"]

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.get("input") or {}

    @property
    def record(self) -> dict[str, Any]:
        """The item as a manifest gives it: its `input`, less what the engine adds."""
        added = {ABSENT, RETURNED, "result_ids", *measured_keys(self.inputs)}
        return {name: value for name, value in self.inputs.items() if name not in added}

    @property
    def is_absent(self) -> bool:
        return self.inputs.get(ABSENT) is True

    @property
    def errors(self) -> Mapping[str, str]:
        return self.get("errors", {})

    @property
    def notes(self) -> Mapping[str, str]:
        return self.get("notes", {})

    @property
    def scores(self) -> dict[str, Any]:
        return {key: value for key, value in self.items() if key not in ROW_PARTS}

    def cause(self, step: str) -> tuple[str, str | None]:
        """The code and side of a step's failure. Older rows record neither."""
        recorded = self.get("error_codes", {}).get(step, {})
        return recorded.get("code") or "other", recorded.get("side")

    def fail(self, step: str, reason: str, code: str = "other", side: str | None = None) -> None:
        """Record a step's first failure."""
        self.setdefault("errors", {}).setdefault(step, reason)
        self.setdefault("error_codes", {}).setdefault(step, {"code": code, "side": side})

    def outcome(self, step: Step) -> Outcome | None:
        """A step's outcome; None if the row lacks any of its keys."""
        outputs = [output for output in step.own_outputs if output.in_rows]
        if not step.metric.outputs:
            if (keys := self.inputs.get(RETURNED, {}).get(step.name)) is None:
                return None
            outputs = list(map(Output, keys))
        if not self or any(step.prefix + o.key not in self and not o.optional for o in outputs):
            return None
        values = {output.key: self.get(step.prefix + output.key) for output in outputs}
        error, note = self.errors.get(step.name), self.notes.get(step.name)
        code, side = self.cause(step.name) if error else (None, None)
        result_id = self.inputs.get("result_ids", {}).get(step.name)
        return Outcome(values, error, note, code, side, result_id)

    def line(self) -> str:
        return json.dumps(self, allow_nan=False) + "\n"


class Declaration(TypedDict):
    """How a user's own metric describes an output. Registered metrics need no such copy."""

    summary: str
    citation: str
    targets: list[str]
    range: list[float | None]
    label: str | None
    unit: str | None
    digits: int | None


def range_of(output: Output) -> list[float | None]:
    return [end if end is not None and math.isfinite(end) else None for end in output.range]


def declaration_of(metric: Metric, output: Output) -> Declaration:
    return Declaration(
        summary=metric.summary,
        citation=metric.citation,
        targets=[each.name for each in metric.declared_fields if each.target],
        range=range_of(output),
        label=output.label,
        unit=output.unit,
        digits=output.digits,
    )


class Entry(TypedDict, total=False):
    """One output in a summary. The keys after `signature` are there only where they apply."""

    value: float | None
    ci95: list[float] | None
    unit: str
    scored: int
    failed: int
    not_applicable: int
    better: str | None
    step: str
    reduction: dict[str, Any]
    signature: Signature
    failed_by_code: dict[str, int]
    interval: str
    scope: str
    range: list[float | None]
    error: str
    note: str
    substitution_rate: float | None
    deletion_rate: float | None
    insertion_rate: float | None
    mean_of_items: float | None
    declared: Declaration


class Figure(TypedDict):
    """How a protocol reports a key, and the settings that keep it from being the official one."""

    key: str
    percent: bool
    decimals: int | None
    departures: list[str]


class Protocol(TypedDict):
    name: str
    figures: dict[str, Figure]


class Origin(TypedDict):
    """How a summary records its corpus: enough to read the same records under the same keys."""

    paths: list[str]
    format: str
    fields: dict[str, str]


class FlatRows(TypedDict):
    """The digest of a file of flat rows, and the keys of the items that it lacks."""

    sha256: str
    left_out: list[str]


class Summary(TypedDict, total=False):
    """The keys after `metrics` are there only where they apply."""

    format: int
    version: str
    items: int
    missing: list[str]
    metrics: dict[str, Entry]
    subset: bool
    missing_lengths: dict[str, list[int | None]]
    conventions: str
    cluster: str
    inputs: list[str]
    shard: list[int]
    corpus: Origin
    protocol: Protocol
    ranking: dict[str, list[str]]
    flat: FlatRows


def new_summary(items: int, missing: Iterable[str], entries: dict[str, Entry]) -> Summary:
    return Summary(
        format=RESULT_FORMAT, version=__version__, items=items, missing=[*missing], metrics=entries
    )


@dataclass
class Tally:
    """One output's summary entry, built up row by row.

    Attributes:
        step: The name under which a row's `errors` give this output's failure.
        pass_fail: Each row holds 0 or 1, so the interval is Wilson's.
        error_rate: Its numerator is deletions, insertions and substitutions, each also a rate.
        range: The least and greatest value, which the interval stays within.
        cluster: The scorer's flag, which decides the interval's unit.
    """

    step: str
    better: str | None
    reduction: Reduction
    signature: Signature
    pass_fail: bool = False
    error_rate: bool = False
    declared: Declaration | None = None
    range: Sequence[float | None] = (None, None)
    cluster: str | None = None
    _edits: list[float] = field(default_factory=lambda: [0, 0, 0])
    _failed: Counter[str] = field(default_factory=Counter)
    _failed_with_terms: int = 0
    _not_applicable: int = 0
    _terms: array = field(default_factory=lambda: array("d"))

    def __post_init__(self) -> None:
        self._labels = Labels(self.cluster)

    @classmethod
    def like(cls, entry: Entry, cluster: str | None = None) -> "Tally":
        """An empty tally for the output that a summary entry describes."""
        reduction = from_json(entry["reduction"])
        return cls(
            entry["step"],
            entry["better"],
            reduction,
            entry["signature"],
            is_pass_rate(entry),
            "mean_of_items" in entry,
            entry.get("declared"),
            entry.get("range", (None, None)),
            cluster,
        )

    def add(self, *rows: Row) -> "Tally":
        for row in rows:
            if isinstance(self.reduction, WholeSet):
                break
            if (terms := self.reduction.terms(row)) is not None:
                self._terms.extend(terms)
                self._labels.add(row)
                if self.error_rate:
                    self._add_edits(row)
            elif self.step in row.errors:
                self._failed[row.cause(self.step)[0]] += 1
            else:
                self._not_applicable += 1
        return self

    def _add_edits(self, row: Row) -> None:
        for at, key in enumerate(self.row_keys()[:3]):
            self._edits[at] += row[key]
        # An unreadable output counts as a failure, and also as all deletions.
        if self.step in row.errors:
            self._failed[row.cause(self.step)[0]] += 1
            self._failed_with_terms += 1

    def add_rows_without_value(self, count: int, failed: Counter[str]) -> None:
        """Count the rows that came before this output's key first appeared."""
        self._failed += failed
        self._not_applicable += count - failed.total()

    def row_keys(self) -> list[str]:
        return [] if isinstance(self.reduction, WholeSet) else self.reduction.row_keys()

    def value(self) -> float | None:
        return pooled_value(np.array(self._terms).reshape(-1, 2))

    def entry(self) -> Entry:
        terms = np.array(self._terms).reshape(-1, 2)
        units, scale = self._labels.units(), scale_of(self.reduction, self.range, self.pass_fail)
        entry = Entry(
            value=pooled_value(terms),
            ci95=pooled_interval(units.sums(terms), scale),
            unit=units.name,
            scored=len(terms) - self._failed_with_terms,
            failed=self._failed.total(),
            not_applicable=self._not_applicable,
            better=self.better,
            step=self.step,
            reduction=to_json(self.reduction),
            signature=self.signature,
        )
        if self._failed:
            entry["failed_by_code"] = dict(sorted(self._failed.items()))
        if self.declared:
            entry["declared"] = self.declared
        if self.pass_fail:
            entry["interval"] = "wilson"
        if units.scope:
            entry["scope"] = units.scope
        if any(end is not None for end in self.range):
            entry["range"] = list(self.range)
        if self.error_rate:
            errors, lengths = terms[terms[:, 1] > 0].T
            rates = [
                count / float(lengths.sum()) if len(lengths) else None for count in self._edits
            ]
            entry["deletion_rate"], entry["insertion_rate"], entry["substitution_rate"] = rates
            entry["mean_of_items"] = (
                math.fsum(errors / lengths) / len(lengths) if len(lengths) else None
            )
        return entry


def scale_of(reduction: Reduction, ends: Sequence[float | None], pass_fail: bool) -> Scale:
    """An output's bounds. A rate of counts has a lower bound of 0 even if none is declared."""
    low, high = ends
    if low is None and isinstance(reduction, (Ratio, F1)):
        low = 0.0
    return Scale(low, 1.0 if isinstance(reduction, F1) else high, pass_fail)


def is_pass_rate(entry: Entry) -> bool:
    return entry.get("interval") == "wilson"


def json_ready(value: Any) -> Any:
    """An option or field as strict JSON, in which infinity and paths are text."""
    if hasattr(value, "tolist"):
        return json_ready(value.tolist())
    if isinstance(value, dict):
        return {str(name): json_ready(part) for name, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [json_ready(part) for part in value]
    if value is None or isinstance(value, (str, int)):
        return value
    return value if isinstance(value, float) and math.isfinite(value) else str(value)
