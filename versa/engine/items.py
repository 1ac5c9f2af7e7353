"""Joining predictions, references, transcripts and a manifest into the items of a run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from versa.engine.sources import Keyed, audio_source, keyed_audio, keyed_records, keyed_text
from versa.errors import Refusal
from versa.io.corpora.lists import IoMode, locate, pair_keys
from versa.io.decode import AudioFile, AudioSource
from versa.io.files import user_path


class Item(NamedTuple):
    key: str
    pred: AudioSource | None = None
    gt: AudioSource | None = None
    text: str | None = None
    fields: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class ItemSet:
    """The items in input order.

    Attributes:
        missing: Keys that have a reference, a transcript or a record, but no prediction.
        references: Every reference, paired or not, for whole-set metrics.
    """

    items: Sequence[Item]
    missing: Sequence[str] = ()
    references: Sequence[AudioSource] = ()

    def has(self, name: str) -> bool:
        """Whether any item has this input or field."""
        if name in ("pred", "gt", "text"):
            return any(getattr(item, name) is not None for item in self.items)
        return any(name in (item.fields or ()) for item in self.items)

    def audio_files(self) -> Iterator[str]:
        paired = (source for item in self.items for source in (item.pred, item.gt))
        sources = chain(paired, self.references)
        return (source.path for source in sources if isinstance(source, AudioFile))


def gather_items(
    given: Mapping[str, Any],
    io: IoMode = "auto",
    fs: int | None = None,
    pair_references: bool = True,
    file_fields: Collection[str] = (),
) -> ItemSet:
    """The items of `given`, which may hold `pred`, `gt`, `text` and `manifest`.

    The predictions decide which items there are, or without them the manifest does. The other
    inputs override the manifest's columns of the same name.
    """
    sides: dict[str, Keyed[Any]] = {}
    for name in ("pred", "gt"):
        if name in given:
            sides[name] = keyed_audio(given[name], name, io, fs)
    if "manifest" in given:
        sides["manifest"] = keyed_records(given["manifest"])
    lead = sides.get("pred") or sides.get("manifest")
    if lead is None:
        raise Refusal("nothing to score: give --pred or --manifest, or `inputs` in the recipe")
    if not lead.values:
        raise Refusal(f"nothing to score: {lead.origin} is empty")
    if "text" in given:
        sides["text"] = keyed_text(given["text"], lead.positional and len(lead.values) == 1)
    references = sides.get("gt") if pair_references else sides.pop("gt", None)

    joined = {}
    missing: dict[str, None] = {}
    for name, side in sides.items():
        joined[name], unmatched = _join(lead, side)
        # The same missing item may be spelt a.wav on one side and a on another.
        known = pair_keys(unmatched, missing)
        missing.update({key: None for key in unmatched if key not in known})

    manifest = given.get("manifest")
    folder = user_path(manifest).parent if isinstance(manifest, (str, Path)) else Path()
    items = [_item(key, joined, fs, folder, file_fields) for key in lead.values]
    every_reference = references.values.values() if references else (item.gt for item in items)
    return ItemSet(items, list(missing), [gt for gt in every_reference if gt is not None])


def _join(lead: Keyed[Any], side: Keyed[Any]) -> tuple[Mapping[str, Any], dict[str, None]]:
    """The side's values under the leading keys, and its keys that none of those matched."""
    if side is lead:
        return lead.values, {}
    if side.positional and len(side.values) == len(lead.values):
        return dict(zip(lead.values, side.values.values(), strict=True)), {}
    if side.positional and "0" in side.values:
        raise Refusal(
            f"{lead.origin} has {len(lead.values)} items, but {side.origin} has {len(side.values)}"
        )
    pairs = pair_keys(lead.values, side.values)
    if not pairs:
        raise Refusal(
            f"no key is common to {lead.origin}, which has {next(iter(lead.values))!r}, "
            f"and {side.origin}, which has {next(iter(side.values), None)!r}"
        )
    matched = set(pairs.values())
    unmatched = dict.fromkeys(key for key in side.values if key not in matched)
    return {key: side.values[other] for key, other in pairs.items()}, unmatched


def _item(
    key: str,
    joined: Mapping[str, Mapping[str, Any]],
    fs: int | None,
    folder: Path,
    file_fields: Collection[str],
) -> Item:
    fields = dict(joined.get("manifest", {}).get(key, {}))
    parts = {}
    for name in ("pred", "gt", "text"):
        written = fields.pop(name, None)
        if name in joined:
            parts[name] = joined[name].get(key)
        elif written is not None:
            parts[name] = written if name == "text" else audio_source(written, fs, folder)
    for name in file_fields:
        if name in fields:
            fields[name] = locate(str(fields[name]), folder)
    return Item(key, fields=fields or None, **parts)
