"""Parquet files, as Hugging Face stores audio. Only their labels are read here."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from versa.errors import Refusal
from versa.inputs.corpora.arrow import audio_columns, label_columns, label_records
from versa.inputs.corpora.subsets import Kept, absolute
from versa.inputs.records import LocatedRecord
from versa.io.files import MAX_FILE_BYTES, MAX_LINE_CHARACTERS, replacing
from versa.io.lists import beside, is_audio_name
from versa.io.parquet import ParquetCell, is_binary, open_parquet, reading_parquet

# The row group size that Hugging Face's writer uses for audio.
_GROUP_ROWS = 100
_BATCH_BYTES = 2**26


def read(path: Path, mapped: Collection[str]) -> Iterator[LocatedRecord]:
    with reading_parquet(path), open_parquet(path) as file:
        schema, row, name = file.schema_arrow, 0, str(path)
        audio, labels = audio_columns(schema, mapped), label_columns(schema, mapped)
        leaves = [file.schema.column(at).path for at in range(len(file.schema))]
        with_path = [column for column in audio if f"{column}.path" in leaves]
        columns = [*labels, *(f"{column}.path" for column in with_path)]
        _require_bounded(path, file, columns)
        for group in range(file.num_row_groups):
            stored = file.metadata.row_group(group)
            size = stored.total_byte_size // max(1, stored.num_rows)
            table = file.read_row_group(group, columns, use_threads=False)
            for record in label_records(table, schema):
                for column in audio:
                    file_name = (record.get(column) or {}).get("path")
                    record[column] = ParquetCell(name, column, row, group, size, file_name)
                yield LocatedRecord(record, path, row, "row")
                row += 1


def _require_bounded(path: Path, file: Any, columns: list[str]) -> None:
    """Refuse labels past a manifest's size limits, without expanding dictionary-encoded text."""
    from pyarrow import compute

    too_large = f"the texts and fields in {path} pass the limit of 1 GB"
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    every_chunk = (group.column(at) for group in groups for at in range(group.num_columns))
    prefixes = tuple(f"{name}." for name in columns)
    chunks = [chunk for chunk in every_chunk if f"{chunk.path_in_schema}.".startswith(prefixes)]
    # A value takes eight bytes in memory, however well it is compressed.
    if sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks) > MAX_FILE_BYTES:
        raise Refusal(too_large)
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    # PyArrow cannot read delta-encoded columns as dictionaries, so read few rows at a time.
    deltas = [c for c in chunks if c.path_in_schema in texts and "DELTA" in " ".join(c.encodings)]
    batch_rows = max(4, _BATCH_BYTES // max([2**10, *(c.total_uncompressed_size for c in deltas)]))
    packed = open_parquet(path, read_dictionary=texts - {c.path_in_schema for c in deltas})
    total = 0
    for group in range(file.num_row_groups) if texts else ():
        for batch in packed.iter_batches(batch_rows, [group], sorted(texts), use_threads=False):
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                for values, rows in _texts_in(column):
                    characters = compute.utf8_length(values).take(rows)
                    if (compute.max(characters).as_py() or 0) > MAX_LINE_CHARACTERS:
                        limit = f"{MAX_LINE_CHARACTERS:,} characters"
                        raise Refusal(f"{path}: a `{name}` is longer than {limit}")
                    total += compute.sum(compute.binary_length(values).take(rows)).as_py() or 0
            if total > MAX_FILE_BYTES:
                raise Refusal(too_large)


def _texts_in(array: Any) -> Iterator[tuple[Any, Any]]:
    """For each text column in an array, yield the stored texts and each row's index into them."""
    import pyarrow

    array = getattr(array, "storage", array)
    if pyarrow.types.is_struct(array.type):
        for part in array.flatten():
            yield from _texts_in(part)
    elif array.type.num_fields:
        yield from _texts_in(array.values)
    else:
        is_packed = pyarrow.types.is_dictionary(array.type)
        values = array.dictionary if is_packed else array
        if "string" in str(values.type) or is_binary(values.type):
            rows = array.indices if is_packed else np.arange(len(array))
            yield values.cast(pyarrow.large_string(), safe=False), rows


def write_subset(kept: Kept, output: Path) -> None:
    """Copy the kept rows with the first file's schema, which holds Hugging Face's features."""
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    schema, waiting = open_parquet(next(iter(kept))).schema_arrow, []
    with (
        replacing(output) as draft,
        pyarrow.OSFile(str(draft), "w") as file,
        ParquetWriter(file, schema) as writer,
    ):
        for batch in _kept_batches(kept, schema):
            waiting.append(batch)
            size = sum(each.nbytes for each in waiting)
            if sum(map(len, waiting)) >= _GROUP_ROWS or size >= _BATCH_BYTES:
                writer.write_table(pyarrow.Table.from_batches(waiting, schema))
                waiting = []
        if waiting:
            writer.write_table(pyarrow.Table.from_batches(waiting, schema))


def _kept_batches(kept: Kept, schema: Any) -> Iterator[Any]:
    for path, numbers in kept.items():
        with reading_parquet(path), open_parquet(path) as file:
            if not file.schema_arrow.equals(schema):
                raise Refusal(f"{path} has other columns than {next(iter(kept))}")
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            row_bytes = max([1, *(g.total_byte_size // max(1, g.num_rows) for g in groups)])
            first, batch_rows = 0, min(_GROUP_ROWS, 1 + _BATCH_BYTES // row_bytes)
            for batch in file.iter_batches(batch_rows) if numbers else ():
                if rows := [at for at in range(len(batch)) if first + at in numbers]:
                    yield _relocated(batch.take(rows), path.parent)
                first += len(batch)


def _relocated(batch: Any, folder: Path) -> Any:
    """Make the audio paths absolute in rows that hold only a path and not the audio itself."""
    import pyarrow

    audio = audio_columns(batch.schema, ())
    for at, field in enumerate(batch.schema):
        if field.name in audio and {"bytes", "path"} <= {
            field.type.field(part).name for part in range(field.type.num_fields)
        }:
            if not batch.column(at).field("bytes").null_count:
                continue
            cells = [
                cell | {"path": absolute(beside(cell["path"], folder), folder)}
                if cell and cell["bytes"] is None and cell["path"]
                else cell
                for cell in batch.column(at).to_pylist()
            ]
        elif not audio and str(field.type).endswith("string"):
            texts = batch.column(at).to_pylist()
            cells = [absolute(t, folder) if t and is_audio_name(t) else t for t in texts]
        else:
            continue
        batch = batch.set_column(at, field, pyarrow.array(cells, field.type))
    return batch
