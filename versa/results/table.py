"""Rows as the columns of one flat table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from versa.results.rows import DURATION, Row

Columns = dict[str, list[Any]]


def table_of(rows: Sequence[Row], steps: Iterable[str]) -> Columns:
    """`key`, the scores, the fields, each step's errors and any notes. A gap is None."""
    table = {"key": [row.key for row in rows]} | columns_of([row.scores for row in rows])
    fields = columns_of([row.record | {DURATION: row.inputs.get(DURATION)} for row in rows])
    table |= {f"input.{name}" if name in table else name: cells for name, cells in fields.items()}
    errors = columns_of([row.errors for row in rows], steps)
    for part, columns in (("errors", errors), ("notes", columns_of([row.notes for row in rows]))):
        table |= {f"{part}.{step}": cells for step, cells in columns.items()}
    return table


def columns_of(records: Sequence[Mapping[str, Any]], always: Iterable[str] = ()) -> Columns:
    names = dict.fromkeys(always) | {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in names}
