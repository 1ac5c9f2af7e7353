"""The data from which a page's script builds its table of items."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from versa.analysis.matching import MatchedResults, Measure
from versa.results.format import Row

_TEXT_LENGTH = 160


def item_table(
    matched: MatchedResults, measures: Sequence[Measure], budget_bytes: int
) -> tuple[dict[str, Any], int]:
    """As many rows as fit, each a key, a text and a cell for every column; and their size."""
    columns = [(measure, system) for measure in measures for system in measure.terms]
    values = np.array([measure.item_values(system) for measure, system in columns])
    steps = [(system, measure.entries[system]["step"]) for measure, system in columns]
    rows, size = [], 0
    for index, own in enumerate(values.reshape(len(columns), len(matched.keys)).T):
        by_system = {system: listed[index] for system, listed in matched.rows.items()}
        text = next((row.inputs.get("text") for row in by_system.values() if row), None)
        cells = [
            matched.keys[index],
            str(text or "")[:_TEXT_LENGTH],
            *(
                _cell(value, by_system[system], step)
                for value, (system, step) in zip(own.tolist(), steps, strict=True)
            ),
        ]
        encoded = json.dumps(cells, separators=(",", ":"))
        # Inside a page, each of these four takes six bytes.
        cost = len(encoded) + 1 + 5 * sum(map(encoded.count, "<>&'"))
        if size + cost > budget_bytes:
            break
        rows.append(cells)
        size += cost
    described = [{"metric": m.key, "system": system, "sign": m.sign} for m, system in columns]
    return {"systems": list(matched.files), "columns": described, "rows": rows}, size


def _cell(value: float, row: Row | None, step: str) -> float | str:
    if not math.isnan(value):
        return float(f"{value:.4g}")
    if row is None:
        return "missing"
    return "failed" if step in row.errors else ""
