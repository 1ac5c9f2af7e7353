"""NeMo's manifests: JSON Lines with `audio_filepath`, `duration`, `text` and perhaps `offset`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept, absolute, write_json_subset
from versa.inputs.records import LocatedRecord
from versa.io.files import MAX_FILE_BYTES, read_text
from versa.io.json_lines import Record, read_json
from versa.io.lists import beside, locate, read_text_file

_AUDIO = ("audio_filepath", "audio_filename")


def is_nemo(first: Record) -> bool:
    return bool(first.keys() & _AUDIO) and not first.keys() & {"pred", "gt"}


def files(path: Path) -> list[Path]:
    records = read_json(path) if '"text_filepath"' in read_text(path) else ()
    return [path, *filter(None, (_text_file(record, path) for _, record in records))]


def read(path: Path) -> Iterator[LocatedRecord]:
    text_bytes = 0
    for number, record in read_json(path):
        entry = LocatedRecord(record, path, number, "line")
        audio = next((record[name] for name in _AUDIO if record.get(name)), None)
        if not isinstance(audio, str):
            raise Refusal(f"{entry.where}: `audio_filepath` must name one file, not {audio!r:.80}")
        if "shard_id" in record and not Path(locate(audio, path.parent)).exists():
            raise Refusal(
                f"{entry.where}: NeMo's tarred datasets are not supported. Give the manifest that "
                "was tarred, or the tar files themselves, which hold no text."
            )
        if _add_text(record, path):
            text_bytes += sys.getsizeof(record["text"])
            if text_bytes > MAX_FILE_BYTES:
                raise Refusal(f"the texts that {path} names pass the limit of 1 GB")
        # NeMo reads a duration of 0 as "to the end of the file".
        if record.get("duration") == 0:
            del record["duration"]
        yield entry


def _text_file(record: Record, path: Path) -> Path | None:
    if "text" in record or not isinstance(written := record.get("text_filepath"), str):
        return None
    return Path(locate(beside(written, path.parent), path.parent))


def _add_text(record: Record, path: Path) -> bool:
    if file := _text_file(record, path):
        record["text"] = " ".join(read_text_file(file, path).split())
    return file is not None


def write_subset(kept: Kept, output: Path) -> None:
    write_json_subset(kept, output, _relocate)


def _relocate(record: Record, path: Path) -> None:
    # Inline the text, since a manifest may not read text files outside its own folder.
    _add_text(record, path)
    for name, value in record.items():
        if isinstance(value, str) and (name.endswith("_filepath") or name in _AUDIO):
            record[name] = absolute(value, path.parent)
