"""A summary's entries, built up row by row."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from versa.stats.intervals import Floats, pooled_interval, pooled_value, wilson_interval
from versa.stats.reductions import Reduction, Row, WholeSet, from_json, to_json


@dataclass
class Tally:
    """One output's share of the rows seen so far.

    Attributes:
        step: The name under which a row's `errors` give this output's failure.
        pass_fail: Each row holds 0 or 1, so the interval is Wilson's.
    """

    step: str
    better: str | None
    reduction: Reduction
    signature: Mapping[str, Any]
    pass_fail: bool = False
    failed: int = 0
    not_applicable: int = 0
    _terms: array = field(default_factory=lambda: array("d"))

    @classmethod
    def like(cls, entry: Mapping[str, Any]) -> "Tally":
        """An empty tally for the output that a summary entry describes."""
        reduction = from_json(entry["reduction"])
        return cls(
            entry["step"], entry["better"], reduction, entry["signature"], is_pass_rate(entry)
        )

    def add(self, row: Row) -> None:
        if isinstance(self.reduction, WholeSet):
            return
        if (terms := self.reduction.terms(row)) is not None:
            self._terms.extend(terms)
        elif self.step in row.get("errors", ()):
            self.failed += 1
        else:
            self.not_applicable += 1

    def value(self) -> float | None:
        return pooled_value(np.array(self._terms).reshape(-1, 2))

    def entry(self) -> dict[str, Any]:
        terms = np.array(self._terms).reshape(-1, 2)
        return {
            "value": pooled_value(terms),
            **self._interval(terms),
            "scored": len(terms),
            "failed": self.failed,
            "not_applicable": self.not_applicable,
            "better": self.better,
            "step": self.step,
            "reduction": to_json(self.reduction),
            "signature": self.signature,
        }

    def _interval(self, terms: Floats) -> dict[str, Any]:
        if self.pass_fail:
            return {"ci95": wilson_interval(terms[:, 0].sum(), len(terms)), "interval": "wilson"}
        return {"ci95": pooled_interval(terms)}


def is_pass_rate(entry: Mapping[str, Any]) -> bool:
    return entry.get("interval") == "wilson"
