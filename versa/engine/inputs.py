"""From what a caller gives (paths, arrays, records) to the items of a run."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from versa.errors import Refusal
from versa.io.audio import as_array
from versa.io.corpora import lists
from versa.io.corpora.manifest import Record, read_manifest
from versa.io.decode import AudioArray, AudioFile, AudioSource
from versa.io.files import user_path
from versa.registry.step import Step
from versa.results.format import Outcome

Value = TypeVar("Value")


@dataclass(frozen=True)
class Keyed(Generic[Value]):
    """One input's values by key.

    Attributes:
        origin: How messages name it.
        positional: Its values came without keys, and pair with the predictions by their order.
    """

    values: Mapping[str, Value]
    origin: str
    positional: bool = False


def keyed_audio(given: Any, name: str, io: lists.IoMode, fs: int | None) -> Keyed[AudioSource]:
    """A list, folder or file; one array; or a sequence or mapping of files and arrays."""
    if isinstance(given, (str, os.PathLike)):
        path = user_path(given)
        single = lists.is_audio_name(path.name) and not path.is_dir()
        return Keyed(lists.read_audio_list(path, io), str(given), positional=single)
    if isinstance(given, Mapping):
        return Keyed({str(key): audio_source(one, fs) for key, one in given.items()}, name)
    several = isinstance(given, (list, tuple)) and not any(isinstance(x, Real) for x in given[:2])
    listed = enumerate(given if several else [given])
    return Keyed({str(index): audio_source(one, fs) for index, one in listed}, name, True)


def keyed_text(given: Any, for_one_clip: bool) -> Keyed[str]:
    """A `key text` file, a mapping or a sequence; or, for one clip, its transcript itself."""
    if isinstance(given, str) and for_one_clip and not os.path.isfile(given):  # noqa: PTH113
        # A misspelt path must not be scored as what was said.
        given = (
            given
            if re.fullmatch(
                r"\S*([/\\]\S+|\.(txt|tsv|csv|trn|scp|jsonl?|hyp|ref))", given, re.ASCII
            )
            else [given]
        )
    if isinstance(given, (str, os.PathLike)):
        return Keyed(lists.read_transcripts(user_path(given)), str(given))
    positional = not isinstance(given, Mapping)
    texts = {str(key): text for key, text in (enumerate(given) if positional else given.items())}
    for key, text in texts.items():
        if not isinstance(text, str):
            raise Refusal(f"the text for {key!r} must be a string, not {text!r}")
    return Keyed(texts, "text", positional)


def keyed_records(given: Any) -> Keyed[Record]:
    """A manifest file, or its records."""
    if isinstance(given, (str, os.PathLike)):
        return Keyed(read_manifest(user_path(given)), str(given))
    records: dict[str, Record] = {}
    for index, written in enumerate(given):
        record = {name: value for name, value in written.items() if value is not None}
        key = str(record.pop("key", index))
        if records.setdefault(key, record) is not record:
            raise Refusal(f"the key {key!r} comes twice in the manifest")
    return Keyed(records, "the manifest")


def audio_source(given: Any, fs: int | None, folder: Path = Path()) -> AudioSource:
    """A path, an array at the rate `fs`, or a tuple of an array and its rate in either order."""
    if isinstance(given, AudioSource):
        return given
    if isinstance(given, (str, os.PathLike)):
        return lists.audio_file(os.fspath(given), folder)
    if isinstance(given, Sequence) and len(given) == 2:
        for rate, samples in (given, given[::-1]):
            if isinstance(rate, Real) and not isinstance(samples, Real):
                return _array_source(samples, rate)
    if fs is None:
        raise Refusal("arrays need their sample rate: pass fs=..., or (samples, rate) tuples")
    return _array_source(given, fs)


def _array_source(given: Any, rate: Any) -> AudioArray:
    array = as_array(given)
    shape = array.squeeze().shape
    if len(shape) == 2 and 2 < shape[0] < shape[1]:
        raise Refusal(
            f"an array of shape {array.shape} may be a batch or channels: "
            "pass list(array) for a batch, or array.T for channels"
        )
    return AudioArray(array, rate)


class Item(NamedTuple):
    """One thing to score.

    Attributes:
        known: By step, outcomes that need no scoring, such as why a step has no input.
        notes: By step, remarks for the row where the step makes none.
    """

    key: str
    pred: AudioSource | None = None
    gt: AudioSource | None = None
    text: str | None = None
    fields: Mapping[str, Any] = {}
    known: Mapping[str, Outcome] = {}
    notes: Mapping[str, str] = {}

    def calls_for(self, step: Step) -> bool:
        return step.name not in self.known and step.applies_to(self.fields)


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
        return any(name in item.fields for item in self.items)

    def audio_files(self) -> Iterator[str]:
        paired = (source for item in self.items for source in (item.pred, item.gt))
        sources = chain(paired, self.references)
        return (source.path for source in sources if isinstance(source, AudioFile))


def gather_items(
    given: Mapping[str, Any],
    io: lists.IoMode = "auto",
    fs: int | None = None,
    pair_references: bool = True,
    file_fields: Collection[str] = (),
) -> ItemSet:
    """The items of `given`, which may hold `pred`, `gt`, `text`, `hyp` and `manifest`.

    The predictions decide which items there are; without them `hyp`, and else the manifest. Other
    inputs override the manifest's columns of the same name.
    """
    sides: dict[str, Keyed[Any]] = {}
    for name in ("pred", "gt"):
        if name in given:
            sides[name] = keyed_audio(given[name], name, io, fs)
    if "manifest" in given:
        sides["manifest"] = keyed_records(given["manifest"])
    if "hyp" in given:
        sides["hyp"] = keyed_text(given["hyp"], for_one_clip=True)
    lead = sides.get("pred") or sides.get("hyp") or sides.get("manifest")
    if lead is None:
        raise Refusal(
            "nothing to score: give --pred, --hyp or --manifest, or `inputs` in the recipe"
        )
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
        known = lists.pair_keys(unmatched, missing)
        missing.update({key: None for key in unmatched if key not in known})

    manifest = given.get("manifest")
    folder = user_path(manifest).parent if isinstance(manifest, (str, Path)) else Path()
    items = [_item(key, joined, fs, folder, file_fields) for key in lead.values]
    if any("cache_pred_text" in item.fields for item in items):
        lack = {"input": "its `cache_pred_text` is empty, so its audio is transcribed instead"}
        items = [i if "cache_pred_text" in i.fields else i._replace(notes=lack) for i in items]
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
    pairs = lists.pair_keys(lead.values, side.values)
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
    parts: dict[str, Any] = {}
    for name in ("pred", "gt", "text"):
        written = fields.pop(name, None)
        if name in joined:
            parts[name] = joined[name].get(key)
        elif written is not None:
            parts[name] = written if name == "text" else audio_source(written, fs, folder)
    if key in joined.get("hyp", ()):
        fields["hyp"] = joined["hyp"][key]
    for name in file_fields:
        if name in fields:
            fields[name] = lists.locate(str(fields[name]), folder)
    return Item(key, fields=fields, **parts)
