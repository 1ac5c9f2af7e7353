"""Merging the result files of a run's parts into those of one run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from versa.engine.foreign_rows import Row, adopt_rows
from versa.engine.journal import Journal, check_output_file, sole_writer
from versa.engine.result_file import ResultFile, differences, read_result_file
from versa.errors import Refusal
from versa.io.corpora.lists import pair_keys
from versa.io.files import read_text
from versa.io.results import (
    corpus_path,
    new_summary,
    summary_path,
    write_corpus_scores,
    write_summary,
)
from versa.stats.reductions import WholeSet
from versa.stats.summary import Tally


def merge_results(paths: Sequence[Path], output_file: Path) -> tuple[list[Row], dict[str, Any]]:
    """Write and return the parts' rows and their summary. Shards go in their own order."""
    check_output_file(output_file, [*paths, *map(summary_path, paths)])
    parts = _in_order([read_result_file(path) for path in paths])
    check_output_file(output_file, (path for part in parts for path in part.audio_files()))
    homes: dict[str, ResultFile] = {}
    for part in parts:
        for key in part.rows:
            if homes.setdefault(key, part) is not part:
                raise Refusal(f"the key {key!r} is in both {homes[key].path} and {part.path}")
    rows = [row for part in parts for row in part.rows.values()]
    entries = {}
    for key, tally in _tallies(parts, rows).items():
        for row in rows:
            try:
                tally.add(row)
            except (TypeError, OverflowError) as error:
                where = f"{homes[row['key']].path}: the {key} of {row['key']!r}"
                raise Refusal(f"{where} is not a number") from error
        entries[key] = tally.entry()
        if isinstance(tally.reduction, WholeSet):
            reason = "a whole-set metric cannot be merged from parts; score it in one run"
            entries[key] |= {"failed": len(rows), "error": reason}
    # A part that was given all the references counts the other parts' items as missing.
    missing = dict.fromkeys(key for part in parts for key in part.summary["missing"])
    found = pair_keys(missing, homes)
    summary = new_summary(len(rows), (key for key in missing if key not in found), entries)
    with sole_writer(output_file):
        with Journal(output_file, (), resume=False) as journal:
            for row in rows:
                journal.write(row)
        if (corpus := corpus_path(parts[0].path)).exists():
            keys = entries.keys() & yaml.safe_load(read_text(corpus))
            write_corpus_scores(corpus_path(output_file), {k: entries[k]["value"] for k in keys})
        write_summary(output_file, summary)
    return rows, summary


def _in_order(parts: list[ResultFile]) -> list[ResultFile]:
    if not all("shard" in part.summary for part in parts):
        return parts
    present = {tuple(part.summary["shard"]) for part in parts}
    count = max(count for _, count in present)
    if absent := [
        f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in present
    ]:
        raise Refusal(f"these shards are not among the files: {', '.join(absent)}")
    return sorted(parts, key=lambda part: part.summary["shard"])


def _tallies(parts: Sequence[ResultFile], rows: list[Row]) -> dict[str, Tally]:
    if not any("input" in row for row in rows):
        return adopt_rows(rows)
    first = parts[0].summary["metrics"]
    for part in parts[1:]:
        both, other = f"{parts[0].path} and {part.path}", part.summary["metrics"]
        if unshared := sorted(first.keys() ^ other.keys()):
            raise Refusal(f"{both} come from different recipes: only one has {unshared[0]}")
        for key, entry in first.items():
            if changed := list(differences(entry["signature"], other[key]["signature"])):
                raise Refusal(f"{both} scored {key} differently: {', '.join(changed)}")
    return {key: Tally.like(entry) for key, entry in first.items()}
