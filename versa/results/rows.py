"""A result's rows. docs/results.md describes their fields."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from versa.errors import CannotScore, reason_for
from versa.registry.entry import Output
from versa.registry.step import Step

# The keys of a row that are not scores.
ROW_PARTS = ("key", "input", "errors", "error_codes", "notes")
# Under `input`. Not named `duration`, which many manifests use themselves, in any unit.
DURATION = "pred_duration_s"
# Under `input`, and true if the item is in the test set but not among the outputs.
ABSENT = "output_absent"
# Under `input`: the keys returned for this item by each function that declares no outputs.
RETURNED = "returned_keys"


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
        """The item's manifest record: its `input` without the keys that the engine adds."""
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
