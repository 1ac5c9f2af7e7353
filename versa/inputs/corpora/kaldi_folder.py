"""A Kaldi data folder: `wav.scp`, and perhaps `segments`, `text`, `utt2spk` and `utt2lang`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept, absolute, encoded_lines, require_empty_folder
from versa.inputs.records import AUDIO, URL, LocatedRecord, seconds
from versa.io.files import numbered_lines, write_folder
from versa.io.lists import IoMode, read_audio_list, read_transcripts, unique_by_key
from versa.io.segments import Segment
from versa.io.sources import AudioFile, AudioSource

_FIELDS = {"text": "text", "utt2spk": "speaker", "utt2lang": "language"}
TABLES_READ = ("segments", *_FIELDS)
_BY_UTTERANCE = ("segments", "text", "feats.scp", "vad.scp", "utt2*")
_BY_RECORDING = ("wav.scp", "reco2*")
_BY_SPEAKER = ("cmvn.scp", "spk2*")

logger = logging.getLogger(__name__)


def files(scp: Path) -> list[Path]:
    return _tables(scp.parent, *_BY_UTTERANCE, *_BY_RECORDING, *_BY_SPEAKER)


def read(scp: Path, io: IoMode) -> Iterator[LocatedRecord]:
    recordings = read_audio_list(scp, "kaldi" if io == "kaldi" else "auto")
    for key, source in recordings.items():
        if isinstance(source, AudioFile) and URL.match(source.path):
            raise Refusal(f"{scp}: the audio of {key!r} is a URL, and versa reads only local files")
    audio = segments_beside(scp, recordings) or recordings
    tables = {
        field: read_transcripts(table)
        for name, field in _FIELDS.items()
        if (table := scp.with_name(name)).is_file() and table.stat().st_size
    }
    for field, table_of in tables.items():
        if table_of.keys().isdisjoint(audio):
            raise Refusal(
                f"{scp.parent} has the {field} of {next(iter(table_of))!r}, but the audio of "
                f"{next(iter(audio))!r}: no key is common to both. Is `segments` missing?"
            )
    # List transcripts and segments without audio too, so that a row reports the missing audio.
    listed = numbered_lines(scp.with_name("segments")) if audio is not recordings else ()
    keys = [*audio, *tables.get("text", ()), *(line.split()[0] for _, line in listed)]
    for number, key in enumerate(dict.fromkeys(keys)):
        record = {field: table_of.get(key) for field, table_of in tables.items()}
        yield LocatedRecord({"key": key, AUDIO: audio.get(key), **record}, scp, number)


def segments_beside(scp: Path, recordings: Mapping[str, AudioSource]) -> dict[str, AudioSource]:
    """Return the segments of a `wav.scp`, or {} if no `segments` file names its recordings."""
    path = scp.with_name("segments")
    if scp.name != "wav.scp" or not path.is_file():
        return {}
    lines = [(number, line.split()) for number, line in numbered_lines(path)]
    # Tools that cut the audio into files may leave the old `segments` in the folder.
    if not any(cells[1] in recordings for _, cells in lines if cells[1:]):
        return {}
    segments = unique_by_key(path, _segments(path, lines, recordings))
    if len(segments) < len(lines):
        logger.warning(
            "%d lines of %s have no audio, since %s lacks their recordings",
            *(len(lines) - len(segments), path, scp.name),
        )
    return segments


def _segments(
    path: Path, lines: list[tuple[int, list[str]]], recordings: Mapping[str, AudioSource]
) -> Iterator[tuple[int, str, AudioSource]]:
    for number, cells in lines:
        where = f"{path}, line {number}"
        if len(cells) not in (4, 5) or not all(map(str.isdecimal, cells[4:])):
            raise Refusal(f"{where}: expected `key recording start end`, and perhaps a channel")
        key, recording, start, end, *channel = cells
        start_s = seconds(start, "start", where)
        end_s = None if end.partition(".")[0] == "-1" else seconds(end, "end", where)
        if recording in recordings:
            channels = tuple(map(int, channel))
            yield number, key, Segment(recordings[recording], start_s, None, end_s, channels)


def write_subset(kept: Kept, output: Path) -> None:
    """Each table keeps the lines of the kept utterances, their recordings or their speakers."""
    if len(kept) > 1:
        raise Refusal("several Kaldi folders cannot be written as one")
    ((scp, numbers),) = kept.items()
    require_empty_folder(output)
    records = [entry.record for entry in read(scp, "kaldi") if entry.number in numbers]
    utterances = {record["key"] for record in records}
    speakers = defaultdict(list)
    for record in records:
        speakers[record.get("speaker")].append(record["key"])
    recordings = utterances
    if any(isinstance(record[AUDIO], Segment) for record in records):
        cells = (line.split() for _, line in numbered_lines(scp.with_name("segments")))
        recordings = {each[1] for each in cells if each[0] in utterances}
    # `write_folder` writes the first entry last, so an unfinished folder has no wav.scp.
    contents = {scp.name: b""}
    for patterns, keys in (
        (_BY_UTTERANCE, utterances),
        (_BY_RECORDING, recordings),
        (_BY_SPEAKER, speakers),
    ):
        for table in _tables(scp.parent, *patterns):
            lines = [line for _, line in numbered_lines(table) if line.split()[0] in keys]
            if table.suffix == ".scp":
                lines = [_relocated(line, scp.parent) for line in lines]
            elif table.name == "spk2utt":
                named = (line.split()[0] for line in lines)
                lines = [" ".join([speaker, *speakers[speaker]]) for speaker in named]
            contents[table.name] = encoded_lines(table, lines)
    write_folder(output, contents)


def _tables(folder: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def _relocated(line: str, folder: Path) -> str:
    key, *rest = line.split(maxsplit=1)
    entry = "".join(rest)
    archive, _, offset = entry.rpartition(":")
    if offset.isdecimal():
        return f"{key} {absolute(archive, folder)}:{offset}"
    return f"{key} {absolute(entry, folder)}"
