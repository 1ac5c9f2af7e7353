"""Corpora that a program already holds: datasets, data frames and iterables of records."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from versa.errors import Refusal
from versa.inputs.corpora.arrow import audio_columns, label_columns, label_records
from versa.io.json_lines import Record
from versa.io.parquet import cell_value
from versa.io.sources import AudioBytes

_BATCH_ROWS = 1000


def records_of(given: Any, mapped: Collection[str]) -> Iterator[Record]:
    """Yield the records of a dataset or table. Duck typing avoids importing its library."""
    if isinstance(given, Mapping):
        yield from _from_columns(given)
    elif hasattr(given, "with_format"):
        # In Arrow format, a Dataset does not decode its audio, which stays memory-mapped.
        for table in given.with_format("arrow").iter(_BATCH_ROWS):
            yield from _from_arrow(table, mapped)
    elif hasattr(given, "iloc") and hasattr(given, "columns"):
        frame = given.reset_index() if set(given.index.names) - {None, *given.columns} else given
        for record, absent in zip(frame.to_dict("records"), frame.isna().values, strict=True):
            pairs = zip(record.items(), absent, strict=True)
            yield {name: value for (name, value), is_absent in pairs if not is_absent}
    elif hasattr(given, "to_arrow") or hasattr(given, "to_pylist"):
        yield from _from_arrow(given.to_arrow() if hasattr(given, "to_arrow") else given, mapped)
    else:
        for record in given if isinstance(given, Iterable) else [given]:
            if not hasattr(record, "items"):
                raise Refusal(f"a manifest's record must be a dict, not {type(record).__name__}")
            yield dict(record.items())


def _from_columns(columns: Mapping[str, Any]) -> Iterator[Record]:
    """Yield the records of a dict of columns, such as a slice of a Dataset."""
    if any(hasattr(each, "with_format") for each in columns.values()):
        raise Refusal(f"choose one of the dataset's splits: {', '.join(map(str, columns))}")
    lengths = {len(each) if isinstance(each, (list, tuple)) else None for each in columns.values()}
    if len(lengths) != 1 or None in lengths:
        raise Refusal("a manifest is a list of records, or a dict of columns of one length")
    for values in zip(*columns.values(), strict=True):
        yield dict(zip(columns, values, strict=True))


def _from_arrow(table: Any, mapped: Collection[str]) -> Iterator[Record]:
    schema = table.schema
    audio = {name: table[name] for name in audio_columns(schema, mapped)}
    labels = label_records(table.select(label_columns(schema, mapped)), schema)
    for row, record in enumerate(labels):
        for name, column in audio.items():
            cell = column.slice(row, 1)
            value = cell_value(next(filter(len, getattr(cell, "chunks", [cell]))))
            record[name] = value if value is None or isinstance(value, dict) else AudioBytes(value)
        yield record
