"""Reading records from Arrow tables, which both Parquet files and Hugging Face datasets use."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from versa.inputs.records import AUDIO_NAMES
from versa.io.json_lines import Record
from versa.io.parquet import is_binary


def audio_columns(schema: Any, mapped: Collection[str]) -> list[str]:
    """Return the names of the audio columns. `mapped` are the columns that --fields names."""
    features = _features(schema)
    found = []
    for field in schema:
        parts = {part.name for part in field.type} if str(field.type).startswith("struct") else ()
        if "bytes" in parts or ("array" in parts and "sampling_rate" in parts):
            # Images and videos are stored in the same way.
            if features.get(field.name, {}).get("_type") not in ("Image", "Video", "Pdf"):
                found.append(field.name)
        elif is_binary(field.type) and (
            field.name in mapped or field.name.lower() in (*AUDIO_NAMES, "pred", "gt", "bytes")
        ):
            found.append(field.name)
    return found


def label_columns(schema: Any, mapped: Collection[str]) -> list[str]:
    """Return the names of the non-audio columns, except bulky ones such as bytes and embeddings."""
    audio = audio_columns(schema, mapped)
    named = {name.partition(".")[0] for name in mapped}
    wanted = (f.name for f in schema if f.name in (*mapped, *named) or not _is_bulky(f.type))
    return [name for name in wanted if name not in audio]


def label_records(table: Any, schema: Any) -> Iterator[Record]:
    """Yield the table's rows, with each ClassLabel number replaced by the name of its class."""
    features = _features(schema)
    classes = {
        name: dict(enumerate(features[name].get("names") or ()))
        for name in table.schema.names
        if features.get(name, {}).get("_type") == "ClassLabel"
    }
    for record in table.to_pylist() if table.num_columns else ({} for _ in range(table.num_rows)):
        yield record | {name: names.get(record[name]) for name, names in classes.items()}


def _features(schema: Any) -> dict[str, dict[str, Any]]:
    stated = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = stated.get("info", {}).get("features") or {}
    return {name: feature for name, feature in features.items() if isinstance(feature, dict)}


def _is_bulky(kind: Any) -> bool:
    if hasattr(kind, "value_field"):
        return "string" not in str(kind.value_type) or kind.value_type.num_fields > 0
    return is_binary(kind) or any(_is_bulky(kind.field(at).type) for at in range(kind.num_fields))
