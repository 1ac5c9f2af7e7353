"""Tables with a header and a record in each row."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import Any

from versa.errors import Refusal
from versa.io.files import lines_of, read_text
from versa.io.json_lines import Record, holds_json, read_json
from versa.io.lists import is_audio_name
from versa.io.spreadsheet import EMPTY_TEXT, cell_text
from versa.io.workbook import is_workbook, workbook_text

_KNOWN_FIELDS = (
    *("key", "pred", "gt", "text", "hyp"),
    *("language", "speaker", "prompt", "prompt_text", "mixture"),
    *("offset", "duration", "end"),
)
_SEPARATORS = ",;\t|"
_HEAD_LINES = 20
_TITLE_CELLS = 2
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
# In these columns, `1,5` is a name, a text or a list of word positions.
_NEVER_NUMBERS = re.compile(r"(?i)key|hyp|text|transcript|sentence|words|emphasis|(^|_)id$")

logger = logging.getLogger(__name__)


def field_name(written: str) -> str:
    name = written.strip()
    return name.lower() if name.lower() in _KNOWN_FIELDS else name


def listed_paths(written: Any) -> list[str]:
    """Return a list of source paths, or [] for other values. A table's cell holds it as JSON."""
    if isinstance(written, str) and written.startswith('["'):
        with suppress(ValueError):
            written = json.loads(written)
    return written if isinstance(written, list) and set(map(type, written)) == {str} else []


def read_records(
    path: Path, columns: Collection[str], without_header: Sequence[str] | None = None
) -> Iterator[tuple[int, Record]]:
    """The records of a JSON file or a table, with their line numbers."""
    return read_json(path) if holds_json(path) else read_table(path, columns, without_header)


def table_head(path: Path) -> list[str]:
    """The first lines that are not blank."""
    return [line for _, line in islice(lines_of(path, _table_text(path)), _HEAD_LINES)]


def _table_text(path: Path) -> str:
    return workbook_text(path) if is_workbook(path) else read_text(path)


def read_table(
    path: Path, columns: Collection[str], without_header: Sequence[str] | None = None
) -> Iterator[tuple[int, Record]]:
    """Yield the rows of a table whose header names `key`, `pred` or one of `columns`.

    Args:
        without_header: The names of the columns, if the table has no header.
    """
    # Tables joined with `cat` carry their byte-order marks into the middle.
    lines = [line.lstrip("\ufeff") for line in io.StringIO(_table_text(path))]
    if without_header:
        found = next(filter(None, (re.search(f"[{_SEPARATORS}]", line) for line in lines)), None)
        header_line, separator, names = 0, found[0] if found else " ", list(without_header)
    else:
        header_line, separator, names = _find_header(path, lines, columns)
    rows = _rows(path, lines[header_line:], header_line + 1, separator, names)
    stripped = ((number, [cell.strip() for cell in row]) for number, row in rows)
    filled = [
        (number, cells)
        for number, cells in stripped
        if any(cells) and [field_name(cell) for cell in cells] != names
    ]
    _require_aligned(path, filled, separator, names)
    if separator == ";":
        _use_decimal_points([cells for _, cells in filled], names)
    untranscribed = []
    for number, cells in filled:
        # Keep an empty `hyp`: it means that the system output no words, not that a value is
        # missing.
        named = zip(names, cells, strict=False)
        record = {name: cell_text(cell) for name, cell in named if name and (cell or name == "hyp")}
        if any(record.values()):
            untranscribed += [] if "text" in record else [number]
            yield number, record
    # An empty `text` is not read as silence, or every word of the clip would be an insertion.
    if "text" in names and 0 < len(untranscribed) < len(filled):
        logger.warning(
            "%s: an empty `text` cell means no transcript (%d, the first on line %d). "
            "If nothing is said in a clip, write a lone %s there.",
            *(path, len(untranscribed), untranscribed[0], EMPTY_TEXT),
        )


def _use_decimal_points(rows: list[list[str]], names: list[str]) -> None:
    """Replace decimal commas with points. Semicolon-separated spreadsheets often have them."""
    for at, name in enumerate(names):
        if not name or _NEVER_NUMBERS.search(name):
            continue
        filled = [cells for cells in rows if cells[at]]
        numeric = [cells for cells in filled if _NUMBER.fullmatch(cells[at])]
        if sum("," in cells[at] for cells in numeric) == sum("," in cells[at] for cells in filled):
            for cells in numeric:
                cells[at] = cells[at].replace(",", ".")


def _require_aligned(
    path: Path, rows: list[tuple[int, list[str]]], separator: str, names: list[str]
) -> None:
    """Refuse a row whose cells may have slipped under the wrong columns."""
    first, *_, last = [at for at, name in enumerate(names) if name] * 2
    unnamed = [at for at, name in enumerate(names) if at > first and not name]
    # An unquoted separator in a text shifts the later cells, unnoticed if the last one is empty.
    may_slip = any("text" in name or name == "hyp" for name in names[:last])
    is_ragged = len({len(cells) for _, cells in rows}) > 1
    quote = f"Put quotes around text that holds {separator!r}"
    for number, cells in rows:
        where, width = f"{path}, line {number}", len(cells)
        counts = f"{where}: {width} {'cell' if width == 1 else 'cells'} under {len(names)} columns"
        is_odd = may_slip and is_ragged and width != len(names)
        if width <= last or (is_odd and width < len(names)):
            raise Refusal(f"{counts}. Give every row a cell for each column, even an empty one.")
        if is_odd or any(cells[len(names) :]):
            raise Refusal(f"{counts}. {quote}.")
        if stray := next((cells[at] for at in unnamed if at < width and cells[at]), None):
            raise Refusal(
                f"{where}: {stray[:40]!r} is in a column without a name. {quote}, or name it."
            )


def _rows(
    path: Path, lines: list[str], first: int, separator: str, names: list[str]
) -> Iterator[tuple[int, list[str]]]:
    counts = {line.count(separator) for line in lines if line.strip()}
    # Scripts write such tables without escaping quotes; spreadsheets quote whole cells.
    is_bare = separator in "\t|" and counts == {len(names) - 1}
    quoting: Any = csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL
    rows = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    done = 0
    try:
        for row in rows:
            opening, *inside = lines[done : rows.line_num]
            if any(_is_row_like(line, opening, separator, names) for line in inside):
                raise csv.Error("a quote opens a cell that swallows the next rows")
            yield first + done, [_unquoted(cell.strip()) for cell in row] if is_bare else row
            done = rows.line_num
    except csv.Error as error:
        raise Refusal(
            f"{path}, line {first + done}: {error}. A cell that starts with a quote must end "
            "with one, and quotes inside it are doubled."
        ) from error


def _is_row_like(line: str, opening: str, separator: str, names: list[str]) -> bool:
    """Whether a line inside a quoted cell looks like another table row rather than prose."""
    cells, own = line.split(separator), opening.split(separator)
    # A writer that quotes even the first cell escapes all quotes, so the cell is really multi-line.
    if len(cells) < max(2, len(names)) or (opening.startswith('"') and own[0].endswith('"')):
        return False
    if files := [at for at, cell in enumerate(own[: len(names)]) if is_audio_name(cell.strip())]:
        return is_audio_name(cells[files[0]].strip())
    is_spaced = f"{separator} " in opening.partition('"')[0]
    return len(cells[0].split()) == 1 and cells[1].startswith(" ") == is_spaced


def bare_cells(line: str, separator: str) -> list[str]:
    """Split a line into cells, keeping quotes as text unless a spreadsheet added them.

    >>> bare_cells('a|"Yes"|"He said ""no""."', "|")
    ['a', '"Yes"', 'He said "no".']
    """
    cells = [cell.strip() for cell in line.split(separator)]
    quotes_all = cells[0][:1] == cells[0][-1:] == '"'
    return [_unquoted(cell) if quotes_all or '""' in cell else cell for cell in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch('"(?:[^"]|"")*"', cell) else cell


def _find_header(
    path: Path, lines: list[str], columns: Collection[str]
) -> tuple[int, str, list[str]]:
    """Return the header's line number, separator and column names, skipping any title above it."""
    marks = {"key", "pred", *map(str.lower, columns)}
    known = {*marks, *_KNOWN_FIELDS}
    header, best = None, (0, 0)
    head = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    for (number, line), separator in product(head[:_HEAD_LINES], _SEPARATORS):
        cells = next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True), [])
        names = [field_name(cell_text(cell)) for cell in cells]
        filled = [name.lower() for name in names if name]
        is_header = not marks.isdisjoint(filled) and (
            len(filled) > 1
            or filled[0] in ("key", "pred")
            or (len(names), number) == (1, head[0][0])
        )
        # A title may name a known column too, but the header is wider or names more of them.
        rank = len(known.intersection(filled)), len(filled)
        if is_header and rank > best and best[1] <= min(rank[1], _TITLE_CELLS):
            header, best = (number, separator, names), rank
    if header:
        number, _, names = header
        if twice := next((n for n, count in Counter(names).items() if n and count > 1), None):
            raise Refusal(f"{path}, line {number}: the column {twice!r} comes twice")
        return header
    raise Refusal(
        f"{path}: found no header with a `key` or `pred` column. A manifest is a table "
        "(key,pred,gt,text,...), a .jsonl file with one object a line, or a test list whose "
        "lines are `id|prompt text|prompt audio|text`; LJSpeech's are `id|text|normalised text`, "
        "with the audio in wavs/. Name other columns with --fields."
    )
