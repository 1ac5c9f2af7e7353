"""The input and the result of a target rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from versa.benchmarks.speech_edit.model_set import ModelSet
from versa.benchmarks.speech_edit.samples import Case, Edit
from versa.errors import CannotScore
from versa.io.audio import UNFIT_AUDIO
from versa.io.json_lines import Record
from versa.results.rows import Outcome

PRESERVATION_LIMIT = 0.1

_OF_THE_SOURCE = ("source", "before", "active_before")


@dataclass(frozen=True)
class Trial:
    """One component of a sample, with the outcome of each of its measurements by name."""

    case: Case
    edit: Edit
    outcomes: Mapping[str, Outcome]
    models: ModelSet

    def outcome(self, measurement: str) -> Outcome:
        return self.outcomes.get(measurement, Outcome(error=f"{measurement} was not measured"))

    def measured(self, measurement: str) -> Mapping[str, Any]:
        """The measurement's values. If it failed, raises CannotScore with the engine's reason."""
        outcome = self.outcome(measurement)
        if not outcome.error:
            return outcome.values
        reason, code, side = outcome.error, outcome.code or "other", outcome.side
        # The metric calls the source a `prediction`, but a bad source is not the system's fault.
        if measurement in _OF_THE_SOURCE and side == "prediction":
            side, wording = "source", UNFIT_AUDIO.get(code, "")
            reason = reason.replace(wording.format(side="prediction"), wording.format(side=side), 1)
        raise CannotScore(reason, code=code, side=side)

    def failure(self, measurement: str) -> str | None:
        return self.outcome(measurement).error

    def value(self, measurement: str, key: str) -> float | None:
        """A diagnostic value, rounded; None if the measurement failed."""
        return r4(self.outcome(measurement).values.get(key))

    def transcript(self, measurement: str = "output") -> str:
        """The part of the transcript that the benchmark's own recognisers would produce."""
        row = self.measured(measurement)
        return row["transcript_first_30s" if "transcript_first_30s" in row else "transcript"]


@dataclass
class Verdict:
    """A rule's result. It is filled in step by step, so a failure keeps the earlier values.

    Attributes:
        details: The benchmark's keys for this kind of edit.
        corrected: The outcome under the corrected rule.
        corrected_details: Measurements that only the corrected rule makes.
        withheld: The corrected rule does not apply to this output.
    """

    details: Record = field(default_factory=dict)
    passed: bool | None = None
    corrected: bool | None = None
    corrected_details: Record = field(default_factory=dict)
    withheld: bool = False
    error: str | None = None

    def decide(self, passed: bool) -> None:
        self.passed = self.corrected = passed

    def withhold(self, reason: str) -> None:
        self.corrected, self.withheld = None, True
        self.corrected_details["reason"] = reason


def r4(value: Any) -> Any:
    return None if value is None else round(value, 4)


def rounded(values: Mapping[str, Any]) -> Record:
    return {name: r4(value) for name, value in values.items()}
