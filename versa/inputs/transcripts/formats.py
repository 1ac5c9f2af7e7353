"""Recognising the format of a file of transcripts, and reading it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from versa.errors import Refusal
from versa.inputs.options import TextFormat
from versa.inputs.tables import table_head
from versa.inputs.transcripts import nist
from versa.inputs.transcripts.tabular import header_names, read_tabular
from versa.inputs.transcripts.turns import Turns
from versa.io.files import numbered_lines, read_text
from versa.io.json_lines import holds_json
from versa.io.lists import is_audio_name, pair_keys, read_transcripts
from versa.io.workbook import is_workbook

_READINGS = {
    "kaldi": "`key text` lines",
    "lines": "one sentence a line with no keys",
    "stm": "STM",
    "ctm": "CTM",
    "trn": "trn",
}
_SAMPLE_LINES = 1000
_FIRST_CELL = re.compile(r'"?([^,;|"\t]+)"?([,;|\t])')


@dataclass(frozen=True)
class TranscriptFile:
    """A transcript file. `side` is "text" or "hyp"; `fields` maps versa's names to its columns."""

    path: Path
    side: str
    fields: Mapping[str, str]

    def format(self, known_keys: Collection[str]) -> TextFormat | None:
        """Detect the format, or return None if the lines' first words may be keys or speech.

        Args:
            known_keys: The keys of the other inputs.
        """
        if is_workbook(self.path) or holds_json(self.path):
            return "table"
        if not (lines := [line for _, line in nist.content_lines(self.path)]):
            raise Refusal(f"{self.path} is empty; expected lines of `key text`")
        if self._suffix in ("srt", "vtt", "rttm", "textgrid"):
            raise Refusal(
                f"{self.path}: versa does not read .{self._suffix} files. Convert it to STM."
            )
        if self._suffix in ("stm", "ctm"):
            return "stm" if self._suffix == "stm" else "ctm"
        if self._has_header():
            return "table"
        first_words = [_first_word(line) for line in lines]
        sample = lines[:_SAMPLE_LINES]
        if found := self._nist_format(sample, first_words, known_keys):
            return found
        if self._is_headerless_table(sample, first_words, known_keys):
            return "table"
        if not (pair_keys(first_words, known_keys) or self._has_keys(sample)):
            return None
        if lines[0].lower().split() in (["key", "text"], ["id", "text"]):
            raise Refusal(f"{self.path}: remove the header {lines[0]!r}, or put tabs between cells")
        if self._suffix == "tsv":
            self._require_no_other_header(first_words, known_keys)
        return "kaldi"

    def read(self, form: TextFormat) -> tuple[Mapping[str, str | Turns] | list[str], str]:
        """Return the transcripts (a list if they have no keys) and, for a table, their column."""
        if form in ("table", "seglst"):
            has_header = holds_json(self.path) or self._has_header()
            return read_tabular(self.path, self.side, self.fields, has_header)
        return _READERS[form](self.path), ""

    def first_words(self) -> list[str]:
        """Return the first word of each line, or "" for a blank line."""
        return [_first_word(line) if line else "" for line in read_lines(self.path)]

    def refuse_as_ambiguous(self, first: TextFormat, second: TextFormat) -> NoReturn:
        flag = f"--{self.side}_format"
        raise Refusal(
            f"{self.path} could be {_READINGS[first]}, or {_READINGS[second]}. "
            f"Pass {flag} {first} or {flag} {second}."
        )

    @property
    def _suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix[1:]

    def _has_header(self) -> bool:
        """Whether a line names a key and a text column, or the first line names a text column."""
        keys, texts = header_names(self.fields)
        head = table_head(self.path)
        is_table = self._suffix in ("csv", "tsv", "xlsx")
        for at, line in enumerate(head):
            names = [cell.strip(' "') for cell in re.split("[,;|\t]", line.lower())]
            if texts.isdisjoint(names):
                continue
            # In `u1<tab>words`, the second cell is a transcript and not a column name.
            is_first = at == 0 and not any(map(_is_id, set(names) - texts))
            if not keys.isdisjoint(names) or (is_first and (is_table or texts >= set(names))):
                return is_table or len(names) > 1
        return False

    def _nist_format(
        self, lines: Sequence[str], first_words: Sequence[str], known_keys: Collection[str]
    ) -> TextFormat | None:
        """Detect STM, CTM or trn from most lines, so one bad line cannot hide the format."""
        found: TextFormat
        trn_keys = list(filter(None, map(nist.trn_key, lines)))
        if self._suffix == "trn" and trn_keys and not pair_keys(first_words, known_keys):
            return "trn"
        if _most(map(nist.looks_like_ctm, lines)):
            found = "ctm"
        elif _most(map(nist.looks_like_stm, lines)):
            found = "stm"
        elif 2 * len(trn_keys) > len(lines) and pair_keys(trn_keys, known_keys):
            return "trn"
        elif 2 * len(trn_keys) > len(lines) and _most(map(_is_id, trn_keys)):
            if not _most(map(_is_id, first_words)):
                return "trn"
            if pair_keys(first_words, known_keys):
                return None
            found = "trn"
        else:
            return None
        if len(set(first_words)) == len(first_words):
            self.refuse_as_ambiguous(found, "kaldi")
        return found

    def _is_headerless_table(
        self, lines: Sequence[str], first_words: Sequence[str], known_keys: Collection[str]
    ) -> bool:
        """Whether the lines are `key,text` rows. Rows with tabs are read as `key text` instead."""
        rows = [found for found in map(_FIRST_CELL.match, lines) if found and found[2] != "\t"]
        keys = [
            row[1].strip() for row in rows if " " not in row[1].strip() or is_audio_name(row[1])
        ]
        if 2 * len(keys) <= len(lines):
            ends_in_key = (_is_id(line.rpartition(",")[2]) and "," in line for line in lines)
            if self._suffix == "csv" and all(ends_in_key) and not _most(map(_is_id, first_words)):
                raise Refusal(f"{self.path}: put the keys first, or add the header `text,key`")
            return False
        if not pair_keys(keys, known_keys):
            # A Kaldi key may hold a comma or a bar, as in `talk1|seg2 some words`.
            rest = (_first_word(row.string[row.end() :] + " x") for row in rows)
            is_kaldi = pair_keys(first_words, known_keys) or all(map(_is_id, rest))
            if self._suffix != "csv" and (is_kaldi or not _most(map(_is_id, keys))):
                return False
        self._require_no_other_header([row[1].strip() for row in rows], known_keys)
        return True

    def _require_no_other_header(self, keys: Sequence[str], known_keys: Collection[str]) -> None:
        """Refuse a first row that may be an unknown header, which would score as a perfect item."""
        first, *rest = keys
        if (
            rest
            and all(map(_is_id, rest))
            and not (_is_id(first) or pair_keys([first], known_keys))
        ):
            raise Refusal(
                f"{self.path}: {first[:40]!r} could be a key, a title or a column's name. For a "
                f"header, pass --fields key=NAME {self.side}=NAME; otherwise "
                f"--{self.side}_format table."
            )

    def _has_keys(self, lines: Sequence[str]) -> bool:
        """Whether the lines start with something that a sentence would not start with."""
        if self.path.name == "text" or _most("\t" in line for line in lines):
            return True
        cells = [[*line.split(maxsplit=1), ""] for line in lines]
        # A Chinese sentence has no spaces, and may hold a digit.
        if _most(_is_id(key) and bool(text or key.isascii()) for key, text, *_ in cells):
            return True
        if len(lines) > 1 and all(re.fullmatch("[a-z]", key) for key, *_ in cells):
            return True
        # In a text with capitals, a sentence does not start with a small letter.
        return _most(key.islower() and _is_capitalised(text) for key, text, *_ in cells)


def read_lines(path: Path) -> list[str]:
    """Return one transcript for each line. A blank line is an empty transcript."""
    lines = dict(numbered_lines(path))
    count = len(read_text(path).removesuffix("\n").split("\n"))
    return [lines.get(number, "") for number in range(1, count + 1)]


_READERS: dict[str, Callable[[Path], Mapping[str, str | Turns] | list[str]]] = {
    "kaldi": read_transcripts,
    "lines": read_lines,
    "stm": nist.read_stm,
    "ctm": nist.read_ctm,
    "trn": nist.read_trn,
}


def _first_word(line: str) -> str:
    return line.partition("\t")[0].strip() if "\t" in line else line.split(maxsplit=1)[0]


def _is_id(word: str) -> bool:
    return bool(re.search(r"[\d_/]", word)) or is_audio_name(word)


def _is_capitalised(text: str) -> bool:
    """Whether the text starts with a capital, other than English `I`, which always is one."""
    return text[:1].isupper() and not re.match(r"I\b", text)


def _most(tests: Iterable[bool]) -> bool:
    results = list(tests)
    return 2 * sum(results) > len(results)
