"""Result files: rows as JSON Lines, and the summary beside them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from versa import __version__
from versa.io.files import write_atomically

RESULT_FORMAT = 1


def summary_path(output_file: Path) -> Path:
    return Path(f"{output_file}.summary.json")


def corpus_path(output_file: Path) -> Path:
    return Path(f"{output_file}.corpus")


def inputs_of(row: Mapping[str, Any]) -> Mapping[str, Any]:
    return row.get("input") or {}


def row_line(row: Mapping[str, Any]) -> str:
    return json.dumps(row, allow_nan=False) + "\n"


def new_summary(items: int, missing: Iterable[str], entries: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format": RESULT_FORMAT,
        "version": __version__,
        "items": items,
        "missing": list(missing),
        "metrics": entries,
    }


def write_summary(output_file: Path, summary: Mapping[str, Any]) -> None:
    text = json.dumps(summary, allow_nan=False, indent=2) + "\n"
    write_atomically(summary_path(output_file), text.encode())


def write_corpus_scores(path: Path, scores: Mapping[str, float | None]) -> None:
    write_atomically(path, yaml.safe_dump(dict(scores)).encode())
