"""Treating columns that a user added to result files as metrics."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from versa.analysis.conditions import number_in
from versa.errors import Refusal, did_you_mean
from versa.results.reader import ResultFile
from versa.results.rows import Row
from versa.results.tally import Tally
from versa.stats.reductions import Mean


def with_directions(
    files: Mapping[str, ResultFile], better: Mapping[str, str]
) -> dict[str, ResultFile]:
    """Return the files with these keys' directions set, adding summary entries where needed."""
    files = dict(files)
    for key, direction in better.items():
        if direction not in ("higher", "lower"):
            raise Refusal(f"--better {key}: expected higher or lower, not {direction!r}")
        holders = [name for name, file in files.items() if _has(file, key)]
        if not holders:
            rows = [next(iter(file.rows.values()), Row()) for file in files.values()]
            known = {name for row in rows for name in (*row.scores, *row.record)}
            raise Refusal(f"--better: no file has a column {key!r}.{did_you_mean(key, known)}")
        files |= {name: _with_direction(files[name], key, direction) for name in holders}
    return files


def _has(file: ResultFile, key: str) -> bool:
    return key in file.summary["metrics"] or any(
        key in row or key in row.inputs for row in file.rows.values()
    )


def _with_direction(file: ResultFile, key: str, direction: str) -> ResultFile:
    entries, rows = file.summary["metrics"], file.rows
    if (entry := entries.get(key)) is None:
        rows = {name: _with_number(file, row, key) for name, row in rows.items()}
        pass_fail = all(row[key] in (0, 1, None) for row in rows.values())
        entry = Tally(key, direction, Mean(key), {}, pass_fail).add(*rows.values()).entry()
    elif entry["better"] not in (None, direction):
        raise Refusal(f"--better: {file.path} says that {entry['better']} is better for {key}")
    summary = file.summary | {"metrics": entries | {key: entry | {"better": direction}}}
    return replace(file, rows=rows, summary=summary)


def _with_number(file: ResultFile, row: Row, key: str) -> Row:
    """Convert the column's value, which may be text, to a number. A missing value is a failure."""
    written = row.get(key, row.inputs.get(key))
    written = written.item() if isinstance(written, np.generic) else written
    # NaN is how pandas and NumPy mark a gap.
    is_gap = written is None or str(written).strip().lower() in ("", "nan")
    if (number := None if is_gap else number_in(written)) is None and not is_gap:
        raise Refusal(f"{file.path}: the {key} of {row.key!r} is not a number: {written!r:.40}")
    copy = Row(
        {name: part.copy() if isinstance(part, dict) else part for name, part in row.items()}
    )
    copy[key] = number
    if number is None:
        copy.fail(key, f"no number for {key}")
    return copy
