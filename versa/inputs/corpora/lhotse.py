"""Lhotse's cuts: each a stretch of a recording, with the supervisions that fall in it."""

import logging
from collections.abc import Iterator
from pathlib import Path

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept, absolute, write_json_subset
from versa.inputs.records import AUDIO, LocatedRecord, seconds
from versa.io.json_lines import Record, read_json
from versa.io.lists import IoMode, locate
from versa.io.segments import Segment
from versa.io.sources import AudioCommand, AudioFile, AudioSource

# "Cut" is MonoCut's name before Lhotse 0.8.
_READ = ("MonoCut", "MultiCut", "Cut")
_REMEDY = "CutSet.save_audios() writes such cuts as files that versa can read"
SHAR = (
    "Lhotse's Shar format, which is not supported. Its recording.*.tar files can be scored, "
    "without their texts."
)
# Lhotse's own tolerance when it compares times.
_SAME_S = 1e-3
_RESERVED = ("offset", "pred", "gt", "hyp")

logger = logging.getLogger(__name__)


def is_lhotse(first: Record) -> bool:
    if "id" not in first or first.keys() & {"key", "pred"}:
        return False
    is_part = any(first.keys() >= names for names in _OTHER_MANIFESTS)
    return is_part or first.get("type") in (*_READ, "MixedCut", "PaddingCut")


_OTHER_MANIFESTS = ({"sources", "sampling_rate"}, {"recording_id", "start", "duration", "channel"})


def read(path: Path, io: IoMode) -> Iterator[LocatedRecord]:
    partly_covered = []
    for number, cut in read_json(path):
        entry = LocatedRecord({}, path, number, "line")
        if "type" not in cut:
            raise Refusal(
                f"{path} holds Lhotse's recordings or supervisions, not cuts. Join them first: "
                "lhotse cut simple -r RECORDINGS -s SUPERVISIONS cuts.jsonl.gz"
            )
        try:
            audio = _audio(cut, entry, io)
            entry.record.update(_labels(cut), key=cut["id"], duration=cut["duration"])
            if _overhangs(cut) and entry.record.pop("text", None) is not None:
                partly_covered.append(cut["id"])
        except (LookupError, TypeError, AttributeError) as error:
            raise Refusal(f"{entry.where}: not a cut as Lhotse writes it ({error!r})") from error
        entry.record[AUDIO] = audio
        yield entry
    if partly_covered:
        logger.warning(
            "%d cuts, such as %s, hold only part of a supervision, so they have no transcript",
            *(len(partly_covered), partly_covered[0]),
        )


def _audio(cut: Record, entry: LocatedRecord, io: IoMode) -> AudioSource:
    named = f"{entry.where}: the cut {cut['id']!r}"
    if cut["type"] not in _READ:
        raise Refusal(f"{named} is a {cut['type']}, which is not supported. {_REMEDY}.")
    if not (recording := cut.get("recording")):
        raise Refusal(f"{named} has no recording, and features cannot be scored")
    if transforms := recording.get("transforms"):
        name = transforms[0]["name"]
        raise Refusal(f"{named} has the transform {name}, which is not supported. {_REMEDY}.")
    wanted = cut["channel"] if isinstance(cut["channel"], list) else [cut["channel"]]
    source = next((s for s in recording["sources"] if set(wanted) <= set(s["channels"])), None)
    if source is None:
        raise Refusal(f"{named} has no one file with all of its channels, {wanted}. {_REMEDY}.")
    whole: AudioSource
    if source["type"] == "file":
        whole = AudioFile(locate(source["source"], entry.folder))
    elif source["type"] == "shar":
        raise Refusal(f"{named} is in {SHAR}")
    elif source["type"] != "command":
        kind = "a URL" if source["type"] == "url" else f"of the type {source['type']!r}"
        raise Refusal(f"{named} has a source that is {kind}, and versa reads only local files")
    elif io == "kaldi":
        whole = AudioCommand(source["source"].strip())
    else:
        raise Refusal(f"{named} is a shell command. If you trust it, pass --io kaldi to run it.")
    columns = tuple(at for at, channel in enumerate(source["channels"]) if channel in wanted)
    channels = columns if len(columns) < len(source["channels"]) else ()
    start, duration = (seconds(cut[name], name, entry.where) for name in ("start", "duration"))
    if start or abs(duration - recording["duration"]) * recording["sampling_rate"] >= 0.5:
        return Segment(whole, start, duration, channels=channels)
    return Segment(whole, channels=channels) if channels else whole


def _labels(cut: Record) -> Record:
    """Return a cut's fields: its supervisions' texts in time order, and the values they share."""
    supervisions = sorted(cut.get("supervisions") or (), key=lambda each: each["start"])
    each_own = [
        {
            **(each.get("custom") or {}),
            **{n: each.get(n) for n in ("speaker", "language", "gender")},
        }
        for each in supervisions
    ]
    agreed = {
        name: value
        for own in each_own[:1]
        for name, value in own.items()
        if all(other.get(name) == value for other in each_own)
    }
    labels = {
        name: value
        for name, value in (*(cut.get("custom") or {}).items(), *agreed.items())
        if isinstance(value, (str, int, float)) and name not in _RESERVED
    }
    texts = [each.get("text") for each in supervisions]
    return labels | ({"text": " ".join(texts)} if texts and None not in texts else {})


def _overhangs(cut: Record) -> bool:
    return any(
        each["start"] < -_SAME_S or each["start"] + each["duration"] > cut["duration"] + _SAME_S
        for each in cut.get("supervisions") or ()
    )


def write_subset(kept: Kept, output: Path) -> None:
    write_json_subset(kept, output, _relocate)


def _relocate(part: Record, path: Path) -> None:
    """Make the paths in `part` absolute, recursively, since custom fields may hold paths too."""
    name = "source" if part.get("type") == "file" else "storage_path"
    if isinstance(part.get(name), str):
        part[name] = absolute(part[name], path.parent)
    for value in part.values():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict):
                _relocate(inner, path)
