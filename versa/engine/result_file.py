"""Reading a result file back, whether versa or the public toolkit wrote it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from versa.engine.foreign_rows import Row, adopt_rows
from versa.errors import Refusal
from versa.io.corpora.lists import unique_by_key
from versa.io.corpora.manifest import read_json_lines
from versa.io.files import read_text
from versa.io.results import RESULT_FORMAT, inputs_of, new_summary, summary_path
from versa.stats.summary import Tally


@dataclass(frozen=True)
class ResultFile:
    """Rows by key, and their summary.

    For the public toolkit's files the summary only describes the metrics: it has no values, and
    its signatures are empty.
    """

    path: Path
    rows: dict[str, Row]
    summary: dict[str, Any]

    def audio_files(self) -> set[str]:
        """Where the scored clips are, so that no output replaces one."""
        given = map(inputs_of, self.rows.values())
        return {str(each[side]) for each in given for side in ("pred", "gt") if each.get(side)}


def read_result_file(path: Path) -> ResultFile:
    rows = unique_by_key(path, _keyed_rows(path))
    if not rows:
        raise Refusal(f"{path} has no rows")
    if not any("input" in row for row in rows.values()):
        tallies = adopt_rows(list(rows.values()))
        entries = {key: tally.entry() for key, tally in tallies.items()}
        return ResultFile(path, rows, new_summary(len(rows), [], entries))
    return ResultFile(path, rows, _read_summary(path, len(rows)))


def differences(first: Any, second: Any, name: str = "signature") -> Iterator[str]:
    """Each setting in which two signatures differ.

    >>> list(differences({"options": {"beam_size": 5}}, {"options": {"beam_size": 1}}))
    ['beam_size (5 and 1)']
    """
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        for key in {**first, **second}:
            label = f"model {key}" if name == "weights" else key
            yield from differences(first.get(key), second.get(key), label)
    elif name == "models" and first and second and len(first) == len(second):
        for one, other in zip(first, second, strict=True):
            yield from differences(one, other, "model")
    elif first != second:
        yield f"{name} ({first!r} and {second!r})"


def _keyed_rows(path: Path) -> Iterator[tuple[int, str, Row]]:
    for number, row in read_json_lines(path):
        if not isinstance(row.get("key"), str):
            raise Refusal(f"{path}, line {number}: not a result row, which has a text as its `key`")
        for name in ("input", "errors", "notes"):
            if not isinstance(row.get(name, {}), dict):
                raise Refusal(f"{path}, line {number}: `{name}` must be an object; rename it")
        yield number, row["key"], row


def _read_summary(path: Path, row_count: int) -> dict[str, Any]:
    file = summary_path(path)
    if not file.exists():
        raise Refusal(
            f"{file} does not exist. Keep it beside {path.name}; if that run did not finish, "
            "finish it with --resume."
        )
    text = read_text(file)
    try:
        summary = json.loads(text)
        version, items = int(summary["format"]), summary["items"]
    except (ValueError, LookupError, TypeError) as error:
        raise Refusal(f"{file} is damaged, or is not a summary") from error
    if version > RESULT_FORMAT:
        raise Refusal(f"{file} has format {version}, which needs a newer versa")
    try:
        list(summary["missing"])
        for entry in summary["metrics"].values():
            Tally.like(entry)
    except (AttributeError, LookupError, TypeError) as error:
        raise Refusal(f"{file} is damaged, or is not a summary") from error
    if items != row_count:
        raise Refusal(f"{path} has {row_count} rows, but its summary counts {items}")
    return summary
