"""MER-Factory's two outputs: `evaluation.json` in a sample's folder, and the ranked CSV."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

from versa.engine.chunk import Row
from versa.io.files import write_atomically
from versa.report.spreadsheet import text_cell

EVALUATION_FORMAT = 1
EVALUATION_FILE = "evaluation.json"

# MER-Factory's keys in its order; ours follow them.
_SCORES = (
    *("distinct1", "distinct2", "repetition_rate", "fkgl", "au_pr", "au_re", "au_f1"),
    *("clip_image_score", "clap_audio_score"),
    *("nli_consistency_score", "nli_entail_rate", "nli_contra_rate"),
    *("asr_wer", "composite_score", "scored_weight"),
)


def write_evaluation(path: Path, row: Row) -> None:
    document = {
        **{key: row[key] for key in _SCORES},
        "type": row["input"]["type"],
        "errors": row.get("errors", {}),
        "notes": row.get("notes", {}),
        "format": EVALUATION_FORMAT,
    }
    write_atomically(path, (json.dumps(document, allow_nan=False, indent=2) + "\n").encode())


def write_csv(path: Path, ranking: Iterable[Row]) -> None:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\r\n")
    writer.writerow(("sample_id", *_SCORES, "type", "errors"))
    for row in ranking:
        errors = "; ".join(f"{name}: {why}" for name, why in row.get("errors", {}).items())
        scores = (row[key] for key in _SCORES)
        writer.writerow((text_cell(row["key"]), *scores, row["input"]["type"], text_cell(errors)))
    write_atomically(path, table.getvalue().encode(errors="backslashreplace"))
