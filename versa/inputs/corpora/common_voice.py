"""Common Voice's tables, such as validated.tsv, with the audio in `clips` beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept, write_lines
from versa.inputs.records import AUDIO, LocatedRecord
from versa.inputs.tables import read_table
from versa.io.files import read_text
from versa.io.sources import AudioFile

_COLUMNS = {"client_id", "path", "sentence"}


def is_header(line: str) -> bool:
    names = set(re.findall(r"\w+", line.lower()))
    return names >= _COLUMNS and not names & {"key", "pred"}


def read(path: Path) -> Iterator[LocatedRecord]:
    for number, written in read_table(path, ["client_id"]):
        record = {name.lower(): value for name, value in written.items()}
        if not (name := record.pop("path", None)):
            raise Refusal(f"{path}, line {number}: the row has no `path`")
        audio = AudioFile(str(path.parent / "clips" / name))
        yield LocatedRecord({"key": name, AUDIO: audio, **record}, path, number, "line")


def write_subset(kept: Kept, output: Path) -> None:
    """Copy the kept rows. Each `path` is made absolute if `output` is in another folder."""
    headers: dict[str, Path] = {}
    lines = []
    for path, numbers in kept.items():
        written = dict(enumerate(read_text(path).split("\n"), start=1))
        headers.setdefault(next(filter(is_header, written.values())), path)
        is_beside = output.parent.exists() and output.parent.samefile(path.parent)
        for entry in (entry for entry in read(path) if entry.number in numbers):
            name, line = entry.record["key"], written[entry.number]
            moved = name if is_beside else entry.record[AUDIO].location()
            lines.append(line.replace(name, moved, 1))
    if len(headers) > 1:
        raise Refusal(f"{' and '.join(map(str, headers.values()))} have different columns")
    write_lines(output, [*headers, *lines])
