"""Joining a run's inputs by key into its items."""

import logging
import os
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from versa.errors import Refusal
from versa.inputs.corpora.formats import Corpus, read_corpus
from versa.inputs.corpora.kaldi_folder import segments_beside
from versa.inputs.corpora.separation import mixtures_in, separated_in
from versa.inputs.items import Item, ItemSet
from versa.inputs.keyed import Keyed, audio_source, keyed_audio, keyed_text, segment_of
from versa.inputs.options import InputOptions
from versa.inputs.padding import is_array
from versa.inputs.records import AUDIO, Entry
from versa.io import lists
from versa.io.files import user_path
from versa.io.sources import AudioSource, is_held_audio
from versa.registry.step import Step

INPUT_NAMES = ("pred", "gt", "text", "hyp", "manifest", "mixture", "utt2lang")
# Inputs that fill one field of each item.
_FIELDS = {"hyp": "hyp", "mixture": "mixture", "utt2lang": "language"}
_NO_ENTRY = Entry({})

logger = logging.getLogger(__name__)


def gather_items(
    given: Mapping[str, Any],
    options: InputOptions = InputOptions(),  # noqa: B008 (it is frozen)
    steps: Sequence[Step] = (),
    pair_references: bool = True,
) -> ItemSet:
    """The items of `given`, which may hold any of `INPUT_NAMES`, as these steps will take them.

    The predictions come first; without them `hyp`, and else the manifest. The keys that only the
    references, the transcripts or the manifest have follow as absent outputs. Other inputs override
    the manifest's columns of the same name. `fields` gives the manifest's names for ours.
    """
    io, fs, fields = options.io, options.fs, options.fields
    separated = any(step.separation for step in steps)
    if fields and "manifest" not in given:
        raise Refusal("--fields names the fields of a --manifest, but none was given")
    corpus = read_corpus(given["manifest"], io, fields) if "manifest" in given else Corpus({})
    sides = _sides(given, corpus, io, fs, separated)
    lead_name = next((name for name in ("pred", "hyp", "manifest") if name in sides), None)
    if lead_name is None:
        raise Refusal(
            "nothing to score: give --pred, --hyp or --manifest, or `inputs` in the recipe"
        )
    if not (lead := sides[lead_name]).values:
        raise Refusal(f"nothing to score: {lead.origin} is empty")
    if "text" in given:
        sides["text"] = keyed_text(given["text"], lead.positional and len(lead.values) == 1)
    sides |= _kaldi_segments(given, sides)
    lead = sides[lead_name]
    if has_test_set := corpus.format.is_test_set:
        lead = sides[lead_name] = _within(lead, sides["manifest"])
    elif lead.positional and "0" in lead.values and _has_own_keys(corpus, len(lead.values)):
        in_order = dict(zip(corpus.entries, lead.values.values(), strict=True))
        lead = sides[lead_name] = replace(lead, values=in_order)
    listed_in = [*corpus.files, *(file for side in sides.values() for file in side.files)]
    references = sides.get("gt") if pair_references else sides.pop("gt", None)

    audio_fields = {name for step in steps for name in step.audio} - {"pred", "gt"}
    reference_fields = {step.reference_field for step in steps if step.reference_field}
    joins = {name: _join(lead, side) for name, side in sides.items()}
    test_set = ("manifest",) if has_test_set else ("gt", "mixture", "manifest", "text")
    unmatched = {name: keys for name, (_, keys) in joins.items() if name in test_set}
    absent = _absent_keys(unmatched, corpus, audio_fields | reference_fields)
    joined = {name: values for name, (values, _) in joins.items()}
    if absent:
        for name, (_, keys) in joins.items():
            pairs = lists.pair_keys(absent, keys).items()
            joined[name] = {**joined[name], **{key: sides[name].values[own] for key, own in pairs}}
        lead = replace(lead, values={**lead.values, **absent})

    entries = joined.get("manifest", {})
    maker = _ItemMaker(
        joined,
        role="pred" if lead_name == "manifest" else "gt",
        read=partial(audio_source, fs=fs, separated=separated, io=io),
        file_fields={name for step in steps for name in step.metric.field_names("file")},
        audio_fields=audio_fields,
        rounds_down=corpus.format.rounds_down,
    )
    items = [maker.item(key)._replace(absent=key in absent) for key in lead.values]
    for name in audio_fields | reference_fields:
        pool = references.values if references else {}
        items = _with_audio(items, name, pool, fs, entries, may_be_text=name not in audio_fields)
    items = _in_reading_order(items)
    is_sequence = lead.positional or (lead_name == "manifest" and not corpus.origin)
    if is_sequence and [item.key for item in items] != list(lead.values):
        logger.warning(
            "The rows follow the order in which their audio is stored, and not the order given. "
            "Match them by key."
        )
    if any("cache_pred_text" in item.fields for item in items):
        lack = {"input": "its `cache_pred_text` is empty, so its audio is transcribed instead"}
        items = [i if "cache_pred_text" in i.fields else i._replace(notes=lack) for i in items]
    every_reference = references.values.values() if references else (item.gt for item in items)
    present = [gt for gt in every_reference if gt is not None]
    item_set = ItemSet(items, (), present, corpus.origin, listed_in)
    # To name one file is to choose a subset.
    is_one_clip = lead.positional and len(items) == len(absent) + 1
    return item_set.present_only() if is_one_clip else item_set


def _absent_keys(
    unmatched: Mapping[str, Collection[str]], corpus: Corpus, audio_fields: Collection[str]
) -> dict[str, None]:
    """The test set's keys that match no output. A reference that serves as a prompt is no item."""
    absent: dict[str, None] = {}
    for name, keys in unmatched.items():
        # The same item may be spelt a.wav on one side and a on another.
        known = set(lists.pair_keys(keys, absent))
        if name == "gt" and keys:
            named = (e.record.get(f) for e in corpus.entries.values() for f in audio_fields)
            known.update(lists.pair_keys({n for n in named if isinstance(n, str)}, keys).values())
        absent |= {key: None for key in keys if key not in known}
    return absent


def _sides(
    given: Mapping[str, Any], corpus: Corpus, io: lists.IoMode, fs: int | None, separated: bool
) -> dict[str, Keyed[Any]]:
    sides: dict[str, Keyed[Any]] = {}
    for name in filter(given.__contains__, ("mixture", "gt", "pred")):
        sides[name] = side = keyed_audio(given[name], name, io, fs, separated)
        if separated and name != "mixture" and (sources := separated_in(side.values)):
            sides[name] = replace(side, values=sources)
            if "mixture" not in sides and (mixtures := mixtures_in(side.values, side.origin)):
                sides["mixture"] = replace(side, values=mixtures)
    # Missing items are named as the references spell them.
    sides = {name: sides[name] for name in ("pred", "gt", "mixture") if name in sides}
    if "manifest" in given:
        is_path = isinstance(given["manifest"], (str, os.PathLike))
        origin = str(given["manifest"]) if is_path else "the manifest"
        sides["manifest"] = Keyed(corpus.entries, origin)
    if "hyp" in given:
        sides["hyp"] = keyed_text(given["hyp"], for_one_clip=True)
    if "utt2lang" in given:
        sides["utt2lang"] = keyed_text(given["utt2lang"], for_one_clip=False)
    return sides


def _kaldi_segments(
    given: Mapping[str, Any], sides: Mapping[str, Keyed[Any]]
) -> dict[str, Keyed[Any]]:
    """The lists that a `segments` file cuts, unless another input is keyed by their recordings."""
    cut = {}
    for name in ("pred", "gt", "mixture"):
        if isinstance(given.get(name), (str, os.PathLike)):
            scp, side = user_path(given[name]), sides[name]
            if segments := segments_beside(scp, side.values):
                cut[name] = Keyed(segments, side.origin, files=[scp.with_name("segments")])
    others = [side for name, side in sides.items() if name not in cut]
    for name, side in cut.items():
        for other in others:
            by_recording = lists.pair_keys(sides[name].values, other.values)
            if by_recording and not lists.pair_keys(side.values, other.values):
                logger.warning(
                    "Scoring whole recordings and not those in %s, since %s is keyed by recording",
                    *(side.files[0], other.origin),
                )
                return {}
    for side in cut.values():
        logger.warning("Cutting the recordings of %s as %s says", side.origin, side.files[0])
    return cut


def _has_own_keys(corpus: Corpus, count: int) -> bool:
    """Whether a list of this many predictions can pair with a corpus only by its order."""
    has_audio = any(AUDIO in entry.record for entry in corpus.entries.values())
    by_number = corpus.entries.keys() == set(map(str, range(count)))
    return has_audio and len(corpus.entries) == count and not by_number


def _in_reading_order(items: list[Item]) -> list[Item]:
    """Those of one archive, row group or undivided recording follow the first of them."""
    firsts: dict[Hashable, int] = {}
    ranks = [
        (firsts.setdefault(place.container, at), place.position) if place else (at, 0)
        for at, place in enumerate(item.place() for item in items)
    ]
    return [items[at] for at in sorted(range(len(items)), key=ranks.__getitem__)]


def _within(lead: Keyed[Any], test_set: Keyed[Any]) -> Keyed[Any]:
    listed, _ = _join(lead, test_set)
    if others := [key for key in lead.values if key not in listed]:
        logger.warning(
            "Leaving out %d outputs that %s does not list, such as %s",
            *(len(others), test_set.origin, others[0]),
        )
    return replace(lead, values={key: each for key, each in lead.values.items() if key in listed})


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


@dataclass(frozen=True)
class _ItemMaker:
    """`role` is what a corpus's own audio becomes."""

    joined: Mapping[str, Mapping[str, Any]]
    role: str
    read: Callable[..., AudioSource]
    file_fields: Collection[str]
    audio_fields: Collection[str]
    rounds_down: bool

    def item(self, key: str) -> Item:
        joined = self.joined
        entry = joined.get("manifest", {}).get(key) or _NO_ENTRY
        fields = dict(entry.record)
        if AUDIO in fields and not fields.keys() & {"pred", "gt"}:
            fields[self.role] = fields[AUDIO] if AUDIO in self.audio_fields else fields.pop(AUDIO)
        # An offset cuts the record's own audio. If it has none, it cuts what its key finds.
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
            # The location now holds it, and a manifest that is made of rows must not cut twice.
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

    def _cut(self, source: AudioSource, entry: Entry) -> AudioSource:
        return segment_of(source, entry, self.rounds_down)


def _with_audio(
    items: Sequence[Item],
    name: str,
    references: Mapping[str, AudioSource],
    fs: int | None,
    entries: Mapping[str, Entry],
    may_be_text: bool,
) -> list[Item]:
    """With a field read as audio. What names no file may be the key of a reference.

    Args:
        may_be_text: Leave the field as it is unless it names audio. A `prompt` may be a caption.
    """
    written = {i.key: i.fields[name] for i in items if not _is_blank(i.fields.get(name))}
    if may_be_text and not _names_audio(written.values(), references):
        return list(items)
    try:
        sources = {
            key: audio_source(each, fs, entries.get(key, _NO_ENTRY).folder)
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
