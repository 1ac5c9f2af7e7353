"""Recording a run's inputs in its summary, and keeping outputs from overwriting them."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from versa.errors import Refusal
from versa.inputs.corpora.formats import files_of, origin_of, read_corpus, would_join
from versa.inputs.corpora.kaldi_folder import TABLES_READ
from versa.inputs.locations import sources_at
from versa.io.files import numbered_lines, user_path
from versa.io.lists import find_audio, is_audio_name, pair_keys
from versa.io.sources import AudioSource
from versa.registry.entry import OwnMetric
from versa.registry.step import Step
from versa.results.paths import Input, any_of, result_paths, summary_path
from versa.results.reader import ResultFile
from versa.results.rows import Row
from versa.results.summary import Origin

_NEVER_WRITTEN = (".yaml", ".yml", ".ark")


def inputs_to_record(named: Iterable[Any], corpus: Origin | None = None) -> list[str]:
    """The absolute paths of the files, folders and globs among a run's inputs.

    A corpus's parts and the audio below a folder are left out, since they can be found again.
    """
    given = {user_path(each) for each in named if isinstance(each, (str, os.PathLike)) and each}
    # A value that does not exist is a transcript, or a file that a row will report as absent.
    found = (p for p in given if os.path.exists(p) or any(glob.iglob(str(p), recursive=True)))  # noqa: PTH110, PTH207
    paths = {str(path.absolute()) for path in found}
    if corpus:
        paths = paths - set(map(str, files_of(corpus))) | set(corpus["paths"])
    folders = tuple(f"{path}{os.sep}" for path in paths if os.path.isdir(path))  # noqa: PTH112
    return sorted(path for path in paths if not (path.startswith(folders) and is_audio_name(path)))


def unpaired_files(references: Iterable[AudioSource], paired: Iterable[Any]) -> Iterator[str]:
    """Yield the files of the references that are paired with no item, and so are in no row."""
    return (file for source in set(references) - set(paired) for file in source.files())


def recipe_files(steps: Iterable[Step]) -> Iterator[str]:
    """Yield the files that a recipe names: weights, other options' files and the user's modules."""
    for step in steps:
        values = (*step.options.values(), *step.field_defaults.values())
        paths = (user_path(each) for each in values if isinstance(each, (str, Path)))
        yield from (str(path) for path in paths if path.suffix and os.path.isfile(path))  # noqa: PTH113
        if isinstance(step.metric, OwnMetric) and isinstance(step.metric.inference, str):
            module = sys.modules.get(step.metric.inference.partition(":")[0])
            yield getattr(module, "__file__", None) or ""


def result_files(result: ResultFile) -> Iterator[Input]:
    """For `check_outputs`: yield a result's own files, and every input that its run read."""
    yield from result_paths(result.path)
    if result.path.is_symlink():
        yield from result_paths(Path(os.path.realpath(result.path)))
    yield from result_inputs(result)


def result_inputs(result: ResultFile) -> Iterator[Input]:
    yield from protected(result.summary.get("inputs", ()), result.summary.get("corpus"))
    yield any_of(partial(_files_in_rows, result.rows.values()))
    if "inputs" not in result.summary:
        yield partial(_unrecorded_input, result.path, result.rows)


def _files_in_rows(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        for name, value in row.inputs.items():
            is_audio = name in ("pred", "gt", "mixture") or is_audio_name(str(value))
            if is_audio or f"{name}_digest" in row.inputs:
                yield from (file for source in sources_at(value) for file in source.files())


def protected(recorded: Sequence[str], corpus: Origin | None = None) -> Iterator[Input]:
    """For `check_outputs`: yield guards for these inputs and for the files inside them.

    A new file is refused too if a later run would read it as part of an input.
    """
    corpus_paths = corpus["paths"] if corpus else []
    paths = [Path(path) for path in dict.fromkeys([*recorded, *corpus_paths])]
    yield from paths
    if corpus:
        yield any_of(partial(files_of, corpus))
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112
            is_corpus = str(path) in corpus_paths
            if not is_corpus:
                yield any_of(partial(_audio_below, path))
            yield partial(_joins, path, would_join if is_corpus else _is_audio_below)
        elif not os.path.exists(path):  # noqa: PTH110
            yield partial(_joins, path, _matches)
            yield partial(_was_moved, path)
        elif path.name == "wav.scp":
            yield from map(path.with_name, TABLES_READ)


def protected_manifest(given: Any) -> Iterator[Input]:
    """Like `protected`, for a manifest that is read together with a result."""
    named = given if isinstance(given, (list, tuple)) else [given]
    if named and all(isinstance(each, (str, os.PathLike)) for each in named):
        corpus = origin_of(named)
        yield from protected(inputs_to_record(named, corpus), corpus)


def _audio_below(folder: Path) -> Iterator[str]:
    with suppress(Refusal):
        yield from (file.path for _, file in find_audio(folder))


def _joins(source: Path, is_part: Callable[[Path, Path], bool], output: Path) -> str | None:
    # For a symbolic link, check both its own path and its target, which writing would change.
    places = (Path(os.path.realpath(output.parent), output.name), Path(os.path.realpath(output)))
    if any(is_part(source, place) for place in places):
        return f"the output {output} would become part of the input {source}: write it elsewhere"
    return None


def _is_audio_below(folder: Path, file: Path) -> bool:
    return is_audio_name(file.name) and file.is_relative_to(folder.resolve())


def _matches(pattern: Path, file: Path) -> bool:
    top = next(filter(os.path.isdir, pattern.parents), pattern.parent)
    if not file.is_relative_to(top.resolve()):
        return False
    wanted, parts = pattern.relative_to(top).parts, file.relative_to(top.resolve()).parts
    if "**" in wanted:
        return fnmatchcase("/".join(parts), "/".join(wanted).replace("**/", "*"))
    return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


def _was_moved(source: Path, output: Path) -> str | None:
    if output.is_file() and Path(os.path.realpath(output)).name == source.name:
        return f"the output {output} may be the input {source}, which has moved: name another"
    return None


def _unrecorded_input(result_file: Path, rows: Mapping[str, Row], output: Path) -> str | None:
    """Return why `output` looks like an input, for a result that records no inputs; or None."""
    if not (output.is_file() and result_file.is_file()) or summary_path(output).exists():
        return None
    name = output.resolve().name
    is_older = output.stat().st_mtime_ns <= result_file.stat().st_mtime_ns
    is_likely = is_audio_name(name) or name.lower().endswith(_NEVER_WRITTEN)
    with suppress(Refusal):
        lines = (line for _, line in numbered_lines(output))
        cells = [line.split("\t" if "\t" in line else None, maxsplit=1) for line in lines]
        values = {key.strip(): "".join(rest) for key, *rest in cells}
        if len(values) == len(cells) and (name == "wav.scp" or pair_keys(values, rows)):
            # A list that `filter` wrote only repeats the rows' `pred` values, so it may be
            # replaced.
            is_kept_list = all(rows.get(k, Row()).inputs.get("pred") == values[k] for k in values)
            is_likely |= is_older or not is_kept_list
    with suppress(Refusal):
        is_likely = is_likely or (is_older and bool(pair_keys(read_corpus(output).entries, rows)))
    if not is_likely:
        return None
    return (
        f"the output {output} looks like an input of {result_file}, which does not record its "
        "inputs. Name another output, or remove that file if it is not an input."
    )
