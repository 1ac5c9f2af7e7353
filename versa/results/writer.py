"""Writing result files. A lock keeps other runs out, and written rows survive a kill.

Rows go straight to OUT, and the summary is written last. A resumed run first moves the old rows to
a hidden file beside OUT, reads them from there, and removes that file once OUT is whole again.
Flat rows replace the full ones only at the end, so an unfinished run cannot look finished.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import lock_descriptor

from versa.errors import Refusal
from versa.io.files import naming, write_atomically
from versa.results.flat import flatten
from versa.results.paths import corpus_path, details_path, summary_path
from versa.results.rows import Row
from versa.results.summary import Summary

_ROW_START = b'{"key"'
_NOT_OURS = "but is no part of a result. Move it, or choose another output file."

logger = logging.getLogger(__name__)


class ResultWriter(ExitStack):
    """Locks a result file inside a `with` block. The file does not change before `start`.

    Args:
        corpus_keys: What will be written to OUT.corpus.
        flat: Leave flat rows in OUT, and the full ones beside it.
    """

    def __init__(self, path: Path, corpus_keys: Collection[str] = (), flat: bool = False) -> None:
        super().__init__()
        self._path, self._corpus_keys, self._flat = path, corpus_keys, flat
        self._real = Path(os.path.realpath(path))
        self._previous_path = self._real.with_name(f".{self._real.name}.versa-previous")
        self._offsets: dict[str, int] = {}
        self._started = False

    def __enter__(self) -> "ResultWriter":
        self._outdated = _own_companions(self._path, self._corpus_keys)
        # If the output is a symbolic link, its target's summary goes out of date too.
        with suppress(Refusal):
            self._outdated += _own_companions(self._real, ())
        self._details = _own_details(self._path, needed=self._flat)
        self._outdated += filter(None, [self._details])
        try:
            self._real.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.fdopen(os.open(self._real, os.O_RDWR | os.O_CREAT, 0o666), "r+b")
        except OSError as error:
            raise Refusal(f"cannot write {self._path}: {error.strerror}") from error
        self.callback(self._file.close)
        try:
            # The file itself is locked, so that it is the same lock under any of its names.
            if not lock_descriptor(self._file.fileno(), blocking=False):
                self.close()
                raise Refusal(f"another run is writing {self._path}")
        except OSError as error:
            logger.warning("Cannot lock %s against other runs: %s", self._path, error.strerror)
        return self

    def require_resumable(self, keys: Collection[str], score_keys: Collection[str]) -> None:
        """Refuse to resume a file that holds anything which this run would not write again."""
        self._file.seek(0)
        foreign, unknown, found = False, [], False
        lines = self._details.read_bytes().splitlines() if self._details else self._file
        for _, row in _parsed(lines):
            found = True
            # The public toolkit's rows have no `input`; their scores are computed again.
            is_toolkits = "input" not in row and row.scores and row.scores.keys() <= {*score_keys}
            foreign |= not (_is_ours(row) or is_toolkits)
            # An absent row has its reference's key, which may differ from that of an output written
            # since.
            if str(row.get("key")) not in keys and not (_is_ours(row) and row.is_absent):
                unknown.append(row.get("key"))
        self._file.seek(0)
        is_cut_row = _ROW_START.startswith(self._file.read(len(_ROW_START)).strip(b"\0 \r\n"))
        if foreign or not (found or is_cut_row):
            raise Refusal(f"cannot resume {self._path}: it is not a result file of versa's")
        if unknown:
            raise Refusal(
                f"cannot resume {self._path}: {len(unknown)} of its keys, such as {unknown[0]!r}, "
                "are not among the inputs. Choose another --output_file, or drop --resume to "
                "overwrite it."
            )

    def start(self, resume: bool = False) -> None:
        """Begin a pass over the items. With `resume`, `previous_row` offers the rows so far."""
        self._started = True
        with naming(self._previous_path):
            if resume:
                self._set_aside()
            else:
                self._previous_path.unlink(missing_ok=True)
        for path in self._outdated:
            # A symbolic link is kept and its target emptied, so the new summary goes there too.
            path.write_bytes(b"") if path.is_symlink() else path.unlink(missing_ok=True)
        self._file.seek(0)
        self._file.truncate()

    def previous_row(self, key: str) -> Row:
        if key not in self._offsets:
            return Row()
        self._previous.seek(self._offsets[key])
        return Row(json.loads(self._previous.readline()))

    def write(self, row: Row) -> None:
        # An earlier result stays whole until there is a row to replace it.
        if not self._started:
            self.start()
        self._write(row.line().encode())

    def _write(self, content: bytes) -> None:
        with naming(self._path):
            try:
                self._file.write(content)
                self._file.flush()
            except OSError:
                # Closing later would try the write again, and its error names no file.
                with suppress(OSError):
                    self._file.close()
                raise

    def finish(self, summary: Summary) -> None:
        if not self._started:
            self.start()
        os.fsync(self._file.fileno())
        if self._corpus_keys:
            scores = {key: summary["metrics"][key]["value"] for key in self._corpus_keys}
            write_corpus_scores(corpus_path(self._path), scores)
        flat_rows = self._flatten(summary) if self._flat else None
        text = json.dumps(summary, allow_nan=False, indent=2) + "\n"
        write_atomically(summary_path(self._path), text.encode())
        if flat_rows is not None:
            self._file.seek(0)
            self._file.truncate()
            self._write(flat_rows)
        self.close()
        self._previous_path.unlink(missing_ok=True)

    def _flatten(self, summary: Summary) -> bytes:
        """Keep the full rows beside OUT, and enter the flat ones in the summary."""
        self._file.seek(0)
        write_atomically(details_path(self._path), full := self._file.read())
        rows = [row for _, row in _parsed(full.splitlines())]
        text, left_out = flatten(rows, summary["metrics"])
        summary["flat"] = {
            "sha256": hashlib.sha256(text.encode()).hexdigest(),
            "left_out": left_out,
        }
        return text.encode()

    def _set_aside(self) -> None:
        # Appended, since an earlier resume may itself have been killed. Later rows win.
        self._previous = previous = self.enter_context(self._previous_path.open("a+b"))
        # Older runs kept the rows in OUT.previous. Only read it, since it could be a user's file.
        with suppress(OSError), Path(f"{self._path}.previous").open("rb") as kept:
            if not previous.tell() and kept.read(1) == b"\n":
                shutil.copyfileobj(kept, previous)
        if self._details and self._details.exists():
            previous.write(b"\n" + self._details.read_bytes())
        previous.write(b"\n")
        self._file.seek(0)
        shutil.copyfileobj(self._file, previous)
        previous.flush()
        os.fsync(previous.fileno())
        previous.seek(0)
        self._offsets = {row.key: offset for offset, row in _parsed(previous) if _is_ours(row)}


def write_results(
    path: Path, rows: Iterable[Row], summary: Summary, corpus_keys: Collection[str] = ()
) -> None:
    with ResultWriter(path, corpus_keys) as writer:
        for row in rows:
            writer.write(row)
        writer.finish(summary)


def write_corpus_scores(path: Path, scores: Mapping[str, float | None]) -> None:
    write_atomically(path, yaml.safe_dump(dict(scores)).encode())


def stored_corpus_keys(result_file: Path, known: Collection[str]) -> list[str] | None:
    """The keys in OUT.corpus; None if there is no such file, or if it holds anything else."""
    with suppress(OSError, ValueError, yaml.YAMLError, AttributeError):
        scores = yaml.safe_load(corpus_path(result_file).read_bytes())
        if all(key in known and isinstance(v, int | float | None) for key, v in scores.items()):
            return list(scores)
    return None


def _own_companions(path: Path, corpus_keys: Collection[str]) -> list[Path]:
    """The summary and corpus files of an earlier result. Refuses if one is a user's own file."""
    summary, corpus, metrics = summary_path(path), corpus_path(path), {}
    if summary.is_file() and summary.stat().st_size:
        try:
            stored = json.loads(summary.read_bytes())
            metrics, _ = dict(stored["metrics"]), stored["format"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise Refusal(f"{summary} exists, {_NOT_OURS}") from error
    if stored_corpus_keys(path, {*metrics, *corpus_keys}):
        return [summary, corpus]
    if corpus_keys and corpus.is_file() and corpus.stat().st_size:
        raise Refusal(f"{corpus} exists, {_NOT_OURS}")
    return [summary]


def stored_keys(result_file: Path) -> set[str]:
    """Return the score keys of a result's first row, or an empty set if it has no rows."""
    return set(_first_row(_own_details(result_file, needed=False) or result_file).scores)


def written_keys(result_file: Path) -> set[str]:
    """Return the keys of the items that a run has written so far."""
    with result_file.open("rb") as file:
        return {row.key for _, row in _parsed(file) if _is_ours(row)}


def _own_details(path: Path, needed: bool) -> Path | None:
    """Return the file of full rows that an earlier flat run left, or None if there is none."""
    details = details_path(path)
    if _is_ours(_first_row(details)) and not summary_path(details).exists():
        return details
    if needed and details.exists():
        raise Refusal(f"{details} exists, {_NOT_OURS}")
    return None


def _first_row(path: Path) -> Row:
    with suppress(OSError, StopIteration), path.open("rb") as file:
        return next(_parsed([file.readline()]))[1]
    return Row()


def _is_ours(row: Row) -> bool:
    described, key = row.get("input"), row.get("key")
    return isinstance(described, dict) and "result_ids" in described and isinstance(key, str)


def _parsed(lines: Iterable[bytes]) -> Iterator[tuple[int, Row]]:
    """Yield each JSON object with its offset. Damaged lines are skipped, and so scored again."""
    offset = 0
    for line in lines:
        parsed: Any = None
        with suppress(ValueError, RecursionError):
            parsed = json.loads(line)
        if isinstance(parsed, dict):
            yield offset, Row(parsed)
        offset += len(line)
