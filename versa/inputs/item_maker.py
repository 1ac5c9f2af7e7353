"""Building an item from the values that the inputs have under its key."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from versa.errors import Refusal
from versa.inputs.items import Item
from versa.inputs.keyed import audio_source, segment_of
from versa.inputs.records import AUDIO, LocatedRecord
from versa.io import lists
from versa.io.shapes import is_array
from versa.io.sources import AudioSource, is_held_audio

# Inputs that fill one field of each item.
_FIELDS = {
    "hyp": "hyp",
    "mixture": "mixture",
    "utt2lang": "language",
    "text_turns": "text_turns",
    "hyp_turns": "hyp_turns",
}
_NO_RECORD = LocatedRecord({})


@dataclass(frozen=True)
class ItemMaker:
    """Builds items from joined inputs. A corpus's own audio becomes `role`: "pred" or "gt"."""

    joined: Mapping[str, Mapping[str, Any]]
    role: str
    read: Callable[..., AudioSource]
    file_fields: Collection[str]
    audio_fields: Collection[str]
    rounds_down: bool

    def item(self, key: str) -> Item:
        joined = self.joined
        entry = joined.get("manifest", {}).get(key) or _NO_RECORD
        fields = dict(entry.record)
        if AUDIO in fields and not fields.keys() & {"pred", "gt"}:
            fields[self.role] = fields[AUDIO] if AUDIO in self.audio_fields else fields.pop(AUDIO)
        # An offset cuts the record's own audio. If it has none, it cuts --pred and --gt.
        has_audio = bool(fields.keys() & {"pred", "gt"})
        # A table of arrays gives their rate in a column.
        rate = fields.get("sampling_rate", fields.get("sample_rate"))
        read = self.read if rate is None else partial(self.read, fs=rate)
        written_text = fields.pop("text", None)
        parts: dict[str, Any] = {
            "text": joined["text"].get(key) if "text" in joined else written_text
        }
        for name in ("pred", "gt"):
            written = fields.pop(name, None)
            if name in joined:
                source = joined[name].get(key)
                parts[name] = source if has_audio or source is None else self._cut(source, entry)
            elif written is not None:
                parts[name] = self._cut(read(written, folder=entry.folder), entry)
        if "offset" in fields and "mixture" in self.audio_fields and "mixture" in fields:
            mixture = self.read(fields["mixture"], folder=entry.folder, separated=False)
            fields["mixture"] = self._cut(mixture, entry)
        if any(parts.get(name) for name in ("pred", "gt")):
            # The location now includes the offset. Kept, it would cut again if rows are reused as a
            # manifest.
            fields.pop("offset", None)
        for name, field in _FIELDS.items():
            if key in joined.get(name, ()):
                fields[field] = joined[name][key]
        for name, value in fields.items():
            if name in self.file_fields:
                fields[name] = lists.locate(str(value), entry.folder)
            elif is_held_audio(value):
                fields[name] = self.read(value)
        return Item(key, fields=fields, **parts)

    def _cut(self, source: AudioSource, entry: LocatedRecord) -> AudioSource:
        return segment_of(source, entry, self.rounds_down)


def with_audio(
    items: Sequence[Item],
    name: str,
    references: Mapping[str, AudioSource],
    fs: int | None,
    entries: Mapping[str, LocatedRecord],
    may_be_text: bool,
) -> list[Item]:
    """Return the items with the field `name` read as audio: a path, or a reference's key.

    Args:
        may_be_text: Leave the field as it is unless it names audio. A `prompt` may be a caption.
    """
    written = {i.key: i.fields[name] for i in items if not _is_blank(i.fields.get(name))}
    if may_be_text and not _names_audio(written.values(), references):
        return list(items)
    try:
        sources = {
            key: audio_source(each, fs, entries.get(key, _NO_RECORD).folder)
            for key, each in written.items()
        }
    except Refusal as error:
        raise Refusal(f"the field `{name}` must name audio: {error}") from error
    absent = {
        key: each
        for key, each in written.items()
        if isinstance(each, str) and not all(map(os.path.exists, sources[key].files()))
    }
    keys = lists.pair_keys(set(absent.values()), references)
    sources |= {key: references[keys[each]] for key, each in absent.items() if each in keys}
    if absent and not keys and len(absent) == len(written):
        raise Refusal(
            f"no `{name}` was found, such as {next(iter(absent.values()))!r}. Each is a path from "
            "the manifest's folder, or the key of a clip in --gt."
        )
    others = ({n: value for n, value in item.fields.items() if n != name} for item in items)
    return [
        item._replace(fields=fields | ({name: sources[item.key]} if item.key in sources else {}))
        for item, fields in zip(items, others, strict=True)
    ]


def is_audio_object(value: Any) -> bool:
    """Whether a value can only be meant as audio, unlike a text or a number."""
    is_source = isinstance(value, (AudioSource, os.PathLike, tuple))
    return is_source or is_array(value) or is_held_audio(value)


def _names_audio(values: Collection[Any], references: Mapping[str, AudioSource]) -> bool:
    listed = (part for each in values for part in (each if isinstance(each, list) else [each]))
    texts = {each for each in listed if isinstance(each, str)}
    return (
        any(map(is_audio_object, values))
        or any(map(lists.is_audio_name, texts))
        or bool(lists.pair_keys(texts, references))
    )


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
