"""LibriSpeech's and LibriTTS's folders: SPEAKER/CHAPTER/ holds the clips and their transcripts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from versa.errors import Refusal
from versa.inputs.records import AUDIO, LocatedRecord
from versa.inputs.tables import bare_cells
from versa.io.files import numbered_lines
from versa.io.lists import is_audio_name, read_text_file, read_transcripts
from versa.io.sources import AudioFile

LIBRISPEECH, LIBRITTS = ".trans.txt", ".trans.tsv"


def transcript_files(folder: Path) -> list[Path]:
    """Find each chapter's transcript file, following links, which splits and speakers often are."""
    found, seen = [], set()
    for parent, below, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            below.clear()
            continue
        seen.add(real)
        listed = (name for name in names if name.endswith((LIBRISPEECH, LIBRITTS)))
        found += [Path(parent, name) for name in listed if not name.startswith(".")]
    return sorted(found)


def read_librispeech(path: Path) -> Iterator[LocatedRecord]:
    """Yield a record for each key of a chapter, even if its clip or its transcript is missing."""
    texts, clips = read_transcripts(path), _clips(path)
    for number, key in enumerate(sorted({*texts, *clips})):
        record = {"key": key, AUDIO: clips.get(key), "text": texts.get(key)}
        yield LocatedRecord(record | _origin(key, "-"), path, number)


def libritts_files(path: Path) -> list[Path]:
    return [path, *path.parent.glob("*.normalized.txt")]


def read_libritts(path: Path) -> Iterator[LocatedRecord]:
    """Yield a record for each clip. The table also lists sentences that have no clip."""
    texts = {}
    for number, line in numbered_lines(path):
        key, *both = bare_cells(line, "\t")
        if len(both) > 2 or (not both and re.match(r'"?\w+_\w+"?[,; ]', line)):
            raise Refusal(f"{path}, line {number}: expected an id and two texts separated by tabs")
        texts[key] = dict(zip(("original_text", "text"), both, strict=False))
    for number, (key, clip) in enumerate(sorted(_clips(path).items())):
        record = {"key": key, AUDIO: clip, **texts.get(key, {})}
        if "text" not in record and (own := path.with_name(f"{key}.normalized.txt")).is_file():
            record["text"] = read_text_file(own, path).strip()
        yield LocatedRecord(record | _origin(key, "_"), path, number)


def _clips(path: Path) -> dict[str, AudioFile]:
    """Return the clips of a transcript file's chapter. FLAC is preferred to a converted copy."""
    chapter = path.name[: -len(LIBRISPEECH)]
    files = sorted(path.parent.iterdir(), key=lambda file: (file.suffix == ".flac", file.name))
    return {
        file.stem: AudioFile(str(file))
        for file in files
        if is_audio_name(file.name) and file.name.startswith((f"{chapter}-", f"{chapter}_"))
    }


def _origin(key: str, separator: str) -> dict[str, str]:
    parts = key.split(separator if separator in key else "_")
    return dict(zip(("speaker", "chapter"), parts[:-1], strict=False))
