"""Rows that ESPnet's aggregate_eval.py can add up.

That script expects each field of the first row to be a number in every row, except `key` and names
containing `text`. It averages the fields, but sums those whose names contain `wer` or `cer`, which
must be a recogniser's eight edit counts. Before parsing a line it rewrites every apostrophe, `inf`
and `nan` in it.
"""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from versa.results.rows import Row
from versa.results.summary import SummaryEntry
from versa.stats.reductions import WholeSet, from_json

# The ratio of items left out to items kept. Every row has it, so ESPnet's averages show it too.
LEFT_OUT_FIELD = "left_out_per_item"

_COUNTS = [
    f"{unit}_{edit}" for unit in ("wer", "cer") for edit in ("delete", "insert", "replace", "equal")
]
_SPECIAL_WORDS = re.compile("wer|cer|text")
_REWRITTEN = re.compile("'|(?<=i)n(?=f)|(?<=n)a(?=n)")

logger = logging.getLogger(__name__)


def flatten(rows: Sequence[Row], entries: Mapping[str, SummaryEntry]) -> tuple[str, list[str]]:
    """The lines, and the keys of the items that are left out because a metric failed on them."""
    tags = [key[:-4] for key in entries if key.endswith("_cer") and _has_counts(rows[0], key[:-4])]
    rows = _with_word_counts(rows, tags)
    names, uneven, never = {}, [], []
    failing: dict[str, None] = {}
    for key, (name, step) in _candidates(entries, tags).items():
        lacking = [row for row in rows if row.get(key) is None]
        if len(lacking) < len(rows) and all(step in row.errors for row in lacking):
            names[key] = name
            failing |= {step: None} if lacking else {}
        elif len(lacking) < len(rows):
            uneven.append(key)
        elif all(step in row.errors for row in rows):
            never.append(key)
    if never:
        logger.warning("The flat rows lack %s, which failed on every item", ", ".join(never))
    if uneven:
        logger.warning("The flat rows lack %s, which only some items have", ", ".join(uneven))
    kept = [row for row in rows if all(row.get(key) is not None for key in names)]
    left_out = [row.key for row in rows if any(row.get(key) is None for key in names)]
    if left_out:
        logger.warning(
            "LEFT OUT of the flat rows, because a metric failed: %d of %d items, such as %s. "
            "Every average of those rows lacks them; `%s` shows it there. To keep them, drop %s "
            "from the recipe, or add up the jobs with `versa aggregate_results`, which takes each "
            "metric over all the items that it scored.",
            *(len(left_out), len(rows), left_out[0], LEFT_OUT_FIELD, ", ".join(failing)),
        )
    lines = []
    for row in kept:
        flat: dict[str, Any] = {"key": row.key} | {
            name: row[key] + 0 for key, name in names.items()
        }
        flat |= {key: text for key, text in row.items() if "text" in key and isinstance(text, str)}
        line = json.dumps(flat | {LEFT_OUT_FIELD: len(left_out) / len(kept)}, allow_nan=False)
        lines.append(_REWRITTEN.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n")
    return "".join(lines), left_out


def _has_counts(row: Row, tag: str) -> bool:
    return all(f"{tag}_{count}" in row for count in _COUNTS)


def _with_word_counts(rows: Sequence[Row], tags: Sequence[str]) -> list[Row]:
    """Use character counts as word counts for texts without spaces, since ESPnet needs both."""
    filled = [Row(row) for row in rows]
    for tag in tags:
        counted = (row for row in filled if row[f"{tag}_cer_equal"] is not None)
        unspaced = [row for row in counted if row[f"{tag}_wer_equal"] is None]
        for row in unspaced:
            row |= {f"{tag}_{count}": row[f"{tag}_c{count[1:]}"] for count in _COUNTS}
        if unspaced:
            logger.warning(
                "In the flat rows, %s_wer counts characters in the %d items that have no spaces",
                *(tag, len(unspaced)),
            )
    return filled


def _candidates(
    entries: Mapping[str, SummaryEntry], tags: Sequence[str]
) -> dict[str, tuple[str, str]]:
    """Map each row key to its flat name and its step. For a pooled rate, only its counts appear."""
    found: dict[str, tuple[str, str]] = {}
    for entry in entries.values():
        if not isinstance(reduction := from_json(entry["reduction"]), WholeSet):
            found |= {key: (_hidden(key), entry["step"]) for key in reduction.row_keys()}
    for tag in tags:
        flat_tag, step = _hidden(tag).replace("_", "-"), entries[f"{tag}_cer"]["step"]
        found |= {f"{tag}_{count}": (f"{flat_tag}_{count}", step) for count in _COUNTS}
    return found


def _hidden(name: str) -> str:
    """Write `wer`, `cer` and `text` in capitals, so that ESPnet's aggregator ignores them."""
    return _SPECIAL_WORDS.sub(lambda found: found[0].upper(), name)
