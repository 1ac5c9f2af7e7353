"""Writing records as a file that versa reads back to the same items."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from versa.errors import Refusal
from versa.inputs.locations import source_at
from versa.io.files import write_text
from versa.io.json_lines import Record
from versa.io.sources import AudioCommand, AudioFile
from versa.io.spreadsheet import EMPTY_TEXT, text_cell

_FIRST = ("key", "pred", "gt", "text")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_WHOLE = (AudioFile, AudioCommand)
_NOT_IN_A_TABLE = re.compile("[\0\ud800-\udfff]")


def write_manifest(path: Path, records: Sequence[Record]) -> None:
    """Write the records in the format of the path's suffix, one of `MANIFEST_SUFFIXES`."""
    suffix = path.suffix.lower()
    for record in records:
        for name in ("pred", "gt"):
            written = str(record.get(name))
            if "<array>" in written or "<bytes>" in written:
                raise Refusal(
                    f"the audio of {record['key']!r} was an array or bytes, so no file holds it"
                )
    ordered = [{name: each[name] for name in _FIRST if name in each} | each for each in records]
    write_text(path, _FORMATS[suffix](ordered))


def _json_lines(records: Sequence[Record]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _table(records: Sequence[Record], separator: str) -> str:
    present = dict.fromkeys(name for record in records for name in record)
    names = list({name: None for name in _FIRST if name in present} | present)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(map(text_cell, names))
    for record in records:
        cells = [_cell(record.get(name)) for name in names]
        if max(map(len, cells)) > csv.field_size_limit() or _NOT_IN_A_TABLE.search("".join(cells)):
            raise Refusal(f"a table cannot hold the text of {record['key']!r}: write a .jsonl file")
        writer.writerow(cells)
    # Without the byte-order mark, Excel reads the file in the system's legacy encoding.
    return "\ufeff" + text.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if _NEGATIVE_NUMBER.fullmatch(text) else text_cell(text) or EMPTY_TEXT


def _audio_list(records: Sequence[Record]) -> str:
    for record in records:
        pred = record.get("pred")
        is_whole = isinstance(pred, str) and isinstance(source_at(pred, io="kaldi"), _WHOLE)
        if not is_whole or re.search(r"[\t\r\n]", f"{record['key']}{pred}"):
            raise Refusal(f"a .scp cannot hold the audio of {record['key']!r}: write a .jsonl file")
    separator = "\t" if any(len(record["key"].split()) > 1 for record in records) else " "
    return "".join(f"{record['key']}{separator}{record['pred']}\n" for record in records)


_FORMATS: dict[str, Callable[[Sequence[Record]], str]] = {
    **dict.fromkeys((".jsonl", ".json", ".ndjson"), _json_lines),
    ".csv": partial(_table, separator=","),
    ".tsv": partial(_table, separator="\t"),
    ".scp": _audio_list,
}
MANIFEST_SUFFIXES = tuple(_FORMATS)
