"""Users' paths and text files, and replacing a file in one step."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from versa.errors import Refusal

MAX_FILE_BYTES = 10**9
MAX_LINE_CHARACTERS = 10**6


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file's text, without a byte-order mark and with every line end as a line feed."""
    try:
        if path.stat().st_size > max_bytes:
            raise Refusal(f"{path} is larger than the limit of {max_bytes / 1e6:,.0f} MB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise Refusal(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refusal(f"{path}, line {line}: not UTF-8 text (a zero byte). Save it as UTF-8.")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, numbered from 1."""
    for number, line in enumerate(io.StringIO(read_text(path)), start=1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise Refusal(f"{path}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters")
        # Files joined with `cat` carry their byte-order marks into the middle.
        if stripped := line.lstrip("\ufeff").strip():
            yield number, stripped


def write_atomically(path: Path, content: bytes) -> None:
    # Not tempfile: its private permissions would shut others out of a shared folder.
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def user_path(written: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike Path's own method, this takes `~$lock.csv` for a file's name."""
    return Path(os.path.expanduser(written))  # noqa: PTH111
