"""The data for the HTML page's table of items, and for each row's expandable details."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from versa.analysis.matching import MatchedResults, Measure
from versa.report.compare.examples import Take, with_audio
from versa.report.media import PageAudio, Recording
from versa.report.style import Style
from versa.results.rows import Row

_TEXT_LENGTH = 400
# The bytes reserved for a recording's index, or for the reason why it is absent.
_BYTES_A_RECORDING = 8


class ItemTable:
    """The items that fit the page. A row is a key, a text, a cell for each column, and details.

    Each system, and the reference, has a detail: its recordings, its own names for the item, the
    recognised transcript, and its errors and notes as indices into `remarks`.
    """

    def __init__(
        self,
        matched: MatchedResults,
        measures: Sequence[Measure],
        styles: Mapping[str, Style],
        budget_bytes: int,
    ) -> None:
        self._matched, self._styles = matched, styles
        self._columns = [(measure, system) for measure in measures for system in measure.terms]
        self._heard = dict.fromkeys(m.output.texts.hypothesis for m in measures if m.output.texts)
        self._remarks: dict[str, int] = {}
        self.rows: list[list[Any]] = []
        self._details: list[list[tuple[list[Any], list[Recording]]]] = []
        self.size = 0
        values = np.array([m.item_values(s) * styles[m.key].factor for m, s in self._columns])
        for index, own in enumerate(values.reshape(len(self._columns), len(matched.keys)).T):
            if not self._add(index, own.tolist(), budget_bytes):
                break

    def _add(self, index: int, values: Sequence[float], budget_bytes: int) -> bool:
        key = self._matched.keys[index]
        rows = {system: listed[index] for system, listed in self._matched.rows.items()}
        text = next((row.inputs.get("text") for row in rows.values() if row), None)
        cells: list[Any] = [key, str(text or "")[:_TEXT_LENGTH]]
        for value, (measure, system) in zip(values, self._columns, strict=True):
            cells.append(_cell(value, rows[system], measure.entries[system]["step"]))
        known = len(self._remarks)
        details = [
            (self._detail(key, row), _recordings(row, "pred")) if row else (["missing"], [])
            for row in rows.values()
        ]
        details.append(([], _recordings(next(filter(None, rows.values()), Row()), "gt")))
        added = list(islice(reversed(self._remarks), len(self._remarks) - known))
        encoded = json.dumps([cells, [each for each, _ in details], added], separators=(",", ":"))
        # In the page, each of these four characters is escaped to six bytes.
        cost = len(encoded) + 5 * sum(map(encoded.count, "<>&'"))
        cost += _BYTES_A_RECORDING * sum(1 + len(recordings) for _, recordings in details)
        if self.size + cost > budget_bytes:
            return False
        self.rows.append(cells)
        self._details.append(details)
        self.size += cost
        return True

    def _detail(self, key: str, row: Row) -> list[Any]:
        heard = dict.fromkeys(
            str(row[name])[:_TEXT_LENGTH] for name in self._heard if row.get(name)
        )
        remarks = [
            self._remarks.setdefault(f"{step}{verb}: {text}"[:_TEXT_LENGTH], len(self._remarks))
            for verb, part in ((" failed", row.errors), ("", row.notes))
            for step, text in part.items()
        ]
        location = row.inputs.get("pred")
        file = (
            str(location).replace("\\", "/").rpartition("/")[2] if isinstance(location, str) else ""
        )
        names = [
            name for name in dict.fromkeys((row.key, file)) if name not in key and name[:1] != "<"
        ]
        detail = [" ".join(names), " / ".join(heard), remarks]
        return detail if any(detail) else []

    def recordings(self) -> Iterator[Recording]:
        return (each for details in self._details for _, own in details for each in own)

    def data(self, library: PageAudio) -> dict[str, Any]:
        """The page script's data. A recording is an index, a reason for its absence, or null."""

        def found(recording: Recording) -> int | str | None:
            return library.numbers.get(recording, library.absent.get(recording))

        columns = [
            {
                "metric": self._styles[each.key].title,
                "system": system,
                "sign": each.sign,
                "tolerance": [
                    each.tolerance.relative,
                    each.tolerance.absolute * self._styles[each.key].factor,
                ],
            }
            for each, system in self._columns
        ]
        rows = [
            [*cells, [[[*map(found, own)], *detail] for detail, own in details]]
            for cells, details in zip(self.rows, self._details, strict=True)
        ]
        systems = list(self._matched.files)
        return {"systems": systems, "columns": columns, "rows": rows, "remarks": [*self._remarks]}


def _recordings(row: Row, name: str) -> list[Recording]:
    return [t.recording for t in with_audio(Take(None, None, None, {}), row, name) if t.recording]


def _cell(value: float, row: Row | None, step: str) -> float | str:
    if not math.isnan(value):
        # More digits than are shown, since the page subtracts them.
        return float(f"{value:.8g}")
    if row is None:
        return "missing"
    return "failed" if step in row.errors else ""
