"""The one reader of result files."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from versa.errors import Refusal
from versa.io.cache import file_digest
from versa.io.files import read_text
from versa.io.json_lines import read_json_lines
from versa.io.lists import unique_by_key
from versa.results.paths import details_path, summary_path
from versa.results.rows import ROW_PARTS, Row
from versa.results.summary import RESULT_FORMAT, Summary, new_summary
from versa.results.tally import Tally


@dataclass(frozen=True)
class ResultFile:
    """Rows by key, and their summary."""

    path: Path
    rows: dict[str, Row]
    summary: Summary

    @property
    def is_foreign(self) -> bool:
        """Whether the public toolkit wrote the file: its rows have no `input`, and no summary."""
        return not any("input" in row for row in self.rows.values())


def read_results(path: Path) -> ResultFile:
    """Read rows and summary. The public toolkit's files get a summary with no metrics."""
    full = details_path(path) if _is_flat(path) else path
    if not full.exists() and full != path:
        raise Refusal(f"{path} has flat rows. Keep {full.name}, which has the rest, beside it.")
    rows = unique_by_key(full, _keyed_rows(full))
    if not rows:
        raise Refusal(f"{path} has no rows")
    bare = ResultFile(path, rows, new_summary(len(rows), [], {}))
    return bare if bare.is_foreign else ResultFile(path, rows, _read_summary(path, len(rows)))


def _is_flat(path: Path) -> bool:
    """Whether the file holds the flat rows that its summary describes, going by their digest."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads(summary_path(path).read_bytes())["flat"]["sha256"] == file_digest(path)
    return False


def _keyed_rows(path: Path) -> Iterator[tuple[int, str, Row]]:
    # A result must always be readable, so the size limits on users' files do not apply.
    for number, record in read_json_lines(path, limited=False):
        if not isinstance(record.get("key"), str):
            raise Refusal(f"{path}, line {number}: not a result row, which has a text as its `key`")
        for name in ROW_PARTS[1:]:
            if not isinstance(record.get(name, {}), dict):
                raise Refusal(f"{path}, line {number}: `{name}` must be an object; rename it")
        yield number, record["key"], Row(record)


def _read_summary(path: Path, row_count: int) -> Summary:
    # Look beside the file and, if it is a symbolic link, beside its target.
    candidates = [summary_path(path), summary_path(Path(os.path.realpath(path)))]
    file = next((each for each in candidates if each.is_file() and each.stat().st_size), None)
    if file is None:
        raise Refusal(
            f"{candidates[0]} does not exist. Keep it beside {path.name}; if that run did not "
            "finish, finish it with --resume."
        )
    text = read_text(file)
    try:
        summary = json.loads(text)
        version, items = int(summary["format"]), summary["items"]
        if version <= RESULT_FORMAT:
            list(summary["missing"])
            list(map(Path, summary.get("inputs", ())))
            for entry in summary["metrics"].values():
                Tally.like(entry)
    except (ValueError, AttributeError, LookupError, TypeError) as error:
        raise Refusal(f"{file} is damaged, or is not a summary") from error
    if version > RESULT_FORMAT:
        raise Refusal(f"{file} has format {version}, which needs a newer versa")
    if items != row_count:
        raise Refusal(f"{path} has {row_count} rows, but its summary counts {items}")
    return summary
