"""What the readers share when they copy some of a corpus's records."""

import gzip
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from versa.errors import Refusal
from versa.io.files import write_atomically
from versa.io.json_lines import Record, read_json
from versa.io.lists import locate

# For each of the corpus's files, the numbers that its reader gave the records to keep.
Kept = Mapping[Path, Collection[int]]


def absolute(written: str, folder: Path) -> str:
    """Return the absolute path of a listed file, or `written` unchanged if it is not found."""
    found = locate(written, folder)
    return str(Path(found).absolute()) if os.path.exists(found) else written  # noqa: PTH110


def write_lines(output: Path, lines: Iterable[str]) -> None:
    write_atomically(output, encoded_lines(output, lines))


def encoded_lines(output: Path, lines: Iterable[str]) -> bytes:
    content = "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
    return gzip.compress(content, mtime=0) if output.suffix.lower() == ".gz" else content


def write_json_subset(kept: Kept, output: Path, relocate: Callable[[Record, Path], None]) -> None:
    """`relocate` makes a record's paths absolute, given the file that holds the record."""
    lines = []
    for path, numbers in kept.items():
        for number, record in read_json(path):
            if number in numbers:
                relocate(record, path)
                lines.append(json.dumps(record, ensure_ascii=False))
    write_lines(output, lines)


def require_empty_folder(output: Path) -> None:
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise Refusal(f"this corpus is written as a folder, so {output} must be new or empty")
