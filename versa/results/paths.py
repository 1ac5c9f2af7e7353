"""The files that make up a result, and the check that no output overwrites an input."""

import os
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path

from versa.errors import Refusal
from versa.io.files import user_path

# A file; or a guard, which is given an output and returns the reason to refuse it, if any.
Input = str | Path | Callable[[Path], str | None]


def summary_path(result_file: Path) -> Path:
    return Path(f"{result_file}.summary.json")


def corpus_path(result_file: Path) -> Path:
    return Path(f"{result_file}.corpus")


def details_path(result_file: Path) -> Path:
    """The file that holds the full rows when the result file has flat rows."""
    return Path(f"{result_file}.details.jsonl")


def result_paths(result_file: Path) -> list[Path]:
    return [result_file, *(of(result_file) for of in (summary_path, corpus_path, details_path))]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Input] = ()) -> None:
    """Refuse an output that cannot be written, or that is an input or another output."""
    written: dict[Hashable, Path] = {}
    for path in filter(None, outputs):
        real = Path(os.path.realpath(path))
        try:
            if real.exists() and not real.is_file():
                raise Refusal(f"the output {path} is not a regular file")
            folder = next(parent for parent in real.parents if parent.exists())
        except OSError as error:
            raise Refusal(f"cannot write {path}: {error.strerror}") from error
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise Refusal(f"cannot write {path}: {folder} is not a writable folder")
        if (identity := _file_identity(real) or real) in written:
            raise Refusal(f"{path} would be written twice: it is also {written[identity]}")
        written[identity] = path
    any_exists = any(path.exists() for path in written.values())
    # An input that does not exist yet, such as a result's summary, can be matched only by path.
    new = {real.name for real in written if isinstance(real, Path)}
    if not written:
        return
    for source in inputs:
        if callable(source):
            if reason := next(filter(None, map(source, written.values())), None):
                raise Refusal(reason)
        elif any_exists and (output := written.get(_file_identity(source))):
            raise Refusal(_overwrites(output, source))
        elif Path(source).name in new and (output := written.get(Path(os.path.realpath(source)))):
            raise Refusal(f"the output {output} would later be mistaken for the input {source}")


def any_of(find: Callable[[], Iterable[str | Path]]) -> Input:
    """A guard for inputs that are slow to list. They are listed only if an output exists."""
    by_identity = cache(lambda: {_file_identity(source): source for source in find()})

    def guard(output: Path) -> str | None:
        source = (identity := _file_identity(output)) and by_identity().get(identity)
        return _overwrites(output, source) if source else None

    return guard


def _overwrites(output: Path, source: str | Path) -> str:
    return f"the output {output} would overwrite the input {source}"


def _file_identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = user_path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
