"""The page's tables of what was scored, when, and with which settings."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from versa.report.grid import Cell, Grid
from versa.report.signatures import settings_in, weights_in
from versa.results.reader import ResultFile
from versa.results.summary import Signature


def provenance_grids(files: Mapping[str, ResultFile]) -> Iterator[Grid]:
    rows = [
        [
            *map(Cell, (system, file.path.name, _written(file), f"{len(file.rows):,}")),
            *(Cell(_folder_of(file, side)) for side in ("pred", "gt")),
            Cell("not recorded" if file.is_foreign else f"versa {file.summary['version']}"),
        ]
        for system, file in files.items()
    ]
    header = ["System", "Result file", "Written", "Items", "Audio in", "References in", "Scored by"]
    yield Grid("prose", "Inputs", header, rows)
    systems_by_settings: dict[tuple[str, ...], dict[str, None]] = {}
    for system, file in files.items():
        for entry in file.summary["metrics"].values():
            settings = (entry["step"], *_described(entry["signature"]))
            systems_by_settings.setdefault(settings, {})[system] = None
    rows = [
        [
            Cell(step, "" if len(systems) == len(files) else f"for {', '.join(systems)}"),
            *map(Cell, own),
        ]
        for (step, *own), systems in systems_by_settings.items()
    ]
    yield Grid("prose", "Metrics", ["Metric", "Version", "Models", "Settings", "Libraries"], rows)


def _described(signature: Signature) -> tuple[str, ...]:
    if not signature:
        return "-", "-", "not recorded", "-"
    parts = (
        dict.fromkeys(f"{name}, revision {r}" for name, r in weights_in(signature.get("models"))),
        (f"{name}: {value}" for name, value in settings_in(signature).items()),
        map(" ".join, signature.get("libraries", {}).items()),
    )
    return str(signature.get("version") or "-"), *("\n".join(part) or "-" for part in parts)


def _written(file: ResultFile) -> str:
    with suppress(OSError):
        return f"{datetime.fromtimestamp(file.path.stat().st_mtime).astimezone():%Y-%m-%d %H:%M %Z}"
    return "not saved"


def _folder_of(file: ResultFile, side: str) -> str:
    given = (row.inputs.get(side) for row in file.rows.values())
    paths = [str(each[0] if isinstance(each, list) else each) for each in given if each]
    folders = (path.split("/")[:-1] for path in paths)
    common = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    return "/".join(names[0] for names in common) or "-"
