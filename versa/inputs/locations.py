"""Parsing the audio location that a row records into an audio source."""

import math
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from versa.errors import Refusal
from versa.io.lists import IoMode, audio_file, locate
from versa.io.parquet import ParquetCell
from versa.io.segments import Segment
from versa.io.sources import AudioCommand, AudioSource
from versa.io.tar import TarMember

_SEGMENT_PARTS = {"offset", "duration", "end", "channel", "round"}


def source_at(written: str, folder: Path = Path(), io: IoMode = "auto") -> AudioSource:
    """Parse a path, with an optional `#` fragment naming part of the file. No audio is read.

    >>> source_at("talks.tar#member=a.mp3#offset=1.5&duration=2.0").recording
    TarMember(path='talks.tar', name='a.mp3', span=None)

    Raises:
        Refusal: The location is a shell command, and `io` is not "kaldi".
    """
    whole, _, fragment = written.rpartition("#")
    if whole and "=" in fragment and not os.path.exists(locate(written, folder)):  # noqa: PTH110
        pairs = (part.partition("=") for part in fragment.split("&"))
        parts = {name: unquote(value) for name, _, value in pairs}
        if parts.keys() == {"member"}:
            return TarMember(locate(whole, folder), parts["member"])
        if parts.keys() == {"column", "row"} and parts["row"].isdecimal():
            return ParquetCell(locate(whole, folder), parts["column"], int(parts["row"]))
        if parts.keys() <= _SEGMENT_PARTS:
            recording = source_at(whole, folder, io)
            with suppress(ValueError):
                return _segment(recording, parts)
    if not written.endswith("|"):
        return audio_file(written, folder)
    if io != "kaldi":
        raise Refusal(
            f"`{written[:80]}` is a shell command. If you trust it, pass --io kaldi to run it."
        )
    return AudioCommand(written[:-1].strip())


def sources_at(recorded: object) -> tuple[AudioSource, ...]:
    """Return the sources that a row records for `pred`, `gt` or other audio. No command is run."""
    locations = recorded if isinstance(recorded, list) else [recorded]
    return tuple(source_at(each, io="kaldi") for each in locations if each and type(each) is str)


def _segment(recording: AudioSource, parts: dict[str, str]) -> Segment:
    times = {name: float(parts[name]) for name in ("offset", "duration", "end") if name in parts}
    channels = tuple(map(int, parts["channel"].split(","))) if "channel" in parts else ()
    if not all(0 <= number < math.inf for number in (*times.values(), *channels)):
        raise ValueError
    span = (times.get("offset", 0.0), times.get("duration"), times.get("end"))
    return Segment(recording, *span, channels, parts.get("round") == "down")
