"""A task's outcomes as an ordinary result file, which `compare` and reports read."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from versa.benchmarks.speech_edit.recipe import Row
from versa.benchmarks.speech_edit.rows import FLAGS
from versa.benchmarks.speech_edit.samples import Case
from versa.benchmarks.speech_edit.summary import GROUPS, group_value, has_output, known_values
from versa.engine.result_file import ResultFile, read_result_file
from versa.io.files import write_atomically
from versa.io.results import new_summary, row_line, write_summary
from versa.stats.reductions import Mean
from versa.stats.summary import Tally

STEP = "speech_edit"

_RATE_KEYS = (*FLAGS, *(f"corrected_{flag}" for flag in FLAGS))
_MEASUREMENTS = {
    "content_preservation_error": "lower",
    "corrected_content_preservation_error": "lower",
    "speaker_similarity": "higher",
    "source_output_speaker_similarity": "higher",
    "utmos": "higher",
}


def write_result_rows(
    task: str, cases: Sequence[Case], rows: Sequence[Row], signature: Row, *paths: Path
) -> None:
    """Every sample has a row, so that systems with different missing outputs stay paired."""
    flat = [_flat(task, case, row) for case, row in zip(cases, rows, strict=True)]
    missing = [row["sample_id"] for row in rows if not has_output(row)]
    summary = _summary(flat, missing, signature)
    for row in flat:
        for key in _MEASUREMENTS.keys() - summary["metrics"].keys():
            del row[key]
    for path in paths:
        write_atomically(path, "".join(map(row_line, flat)).encode())
        write_summary(path, summary)


def joined_results(system_folder: Path, files: Mapping[str, Path]) -> ResultFile:
    """The result files of a system's tasks as one, for its page."""
    parts = {task: read_result_file(path) for task, path in files.items()}
    rows: dict[str, Row] = {}
    missing, signatures = [], {}
    for task, part in parts.items():
        # Ids need be unique only within a task.
        prefix = f"{task}/" if len(parts) > 1 else ""
        rows |= {prefix + key: row | {"key": prefix + key} for key, row in part.rows.items()}
        missing += [prefix + key for key in part.summary["missing"]]
        signatures[task] = part.summary["metrics"][_RATE_KEYS[0]]["signature"]
    return ResultFile(system_folder, rows, _summary(list(rows.values()), missing, signatures))


def _summary(flat: Sequence[Row], missing: Sequence[str], signature: Row) -> Row:
    entries = {}
    for key, better in (dict.fromkeys(_RATE_KEYS, "higher") | _MEASUREMENTS).items():
        if key not in _RATE_KEYS and not known_values(flat, key):
            continue
        tally = Tally(STEP, better, Mean(key), signature, pass_fail=key in _RATE_KEYS)
        for row in flat:
            tally.add(row)
        entries[key] = tally.entry()
    return new_summary(len(flat), missing, entries)


def _flat(task: str, case: Case, row: Row) -> Row:
    values = row | {f"corrected_{key}": value for key, value in row["corrected"].items()}
    groups = GROUPS[task.removesuffix("_editing")]
    described = {
        "pred": case.output and str(case.output.absolute()),
        "gt": case.source and str(Path(case.source).absolute()),
        "text": case.sample.expected_text,
        "instruction": case.sample.instruction,
        "task": task,
        **{name: group_value(row, name) for name in groups},
    }
    error = row.get("error") if has_output(row) else "no output file"
    reason = row["corrected"].get("reason")
    return {
        "key": row["sample_id"],
        **{key: None if values.get(key) is None else int(values[key]) for key in _RATE_KEYS},
        **{key: values.get(key) for key in _MEASUREMENTS},
        "transcript_predicted": _heard(row),
        "input": {name: value for name, value in described.items() if value is not None},
        **({"errors": {STEP: error}} if error else {}),
        **({"notes": {STEP: reason}} if reason else {}),
    }


def _heard(row: Row) -> str | None:
    """A compositional row has the transcript in its content component or its preservation check."""
    parts = (row, *row.get("component_results", ()), *row.get("preservation_results", ()))
    return next(iter(known_values(parts, "transcript_predicted")), None)
