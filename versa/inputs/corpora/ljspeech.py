"""LJSpeech's metadata.csv: `id|text|normalised text` with no header, and the audio in `wavs`."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from statistics import median

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept, absolute, encoded_lines
from versa.inputs.records import AUDIO, AUDIO_NAMES, FILE_NAMES, LocatedRecord
from versa.inputs.tables import bare_cells
from versa.io.files import numbered_lines, replacing
from versa.io.lists import beside, is_audio_name, locate
from versa.io.sources import AudioFile

_TEXTS = ("transcription", "normalized_transcription")
# Two columns less similar than this (0 to 100) are not a text and its normalised form.
_ALIKE = 50


def is_ljspeech(path: Path, first_lines: Sequence[str]) -> bool:
    """Whether the lines are in LJSpeech's format. Some corpora use a file's path as the id."""
    rows = [cells for cells in map(_cells, first_lines) if 2 <= len(cells) <= 3]
    names = {cell.lower() for cells in rows for cell in cells[:1]}
    names |= {cell.lower() for cells in rows[:1] for cell in cells}
    if names & {"key", "pred", "text", *AUDIO_NAMES, *FILE_NAMES}:
        return False
    return any(os.path.isfile(_audio(cells[0], path.parent)) for cells in rows)  # noqa: PTH113


def read(path: Path, mapped: Collection[str]) -> Iterator[LocatedRecord]:
    from rapidfuzz.fuzz import ratio

    # A `sep=|` line only tells Excel the separator, so it is skipped.
    lines = (each for each in numbered_lines(path) if each[1].strip("|") not in ("", "sep="))
    rows = [(number, _cells(line)) for number, line in lines]
    for number, cells in rows:
        if not 2 <= len(cells) <= 3 or not cells[0]:
            raise Refusal(f"{path}, line {number}: expected id|text, and perhaps |normalised text")
    pairs = [ratio(cells[1].lower(), cells[2].lower()) for _, cells in rows if any(cells[2:])]
    if pairs and median(pairs) < _ALIKE and not set(mapped) & set(_TEXTS):
        raise Refusal(
            f"{path} has two different columns after the id. Say which is the text: "
            f"--fields text={_TEXTS[0]} for the first, or text={_TEXTS[1]} for the second."
        )
    for number, (key, *texts) in rows:
        record = {name: text for name, text in zip(_TEXTS, texts, strict=False) if text}
        audio = AudioFile(_audio(key, path.parent))
        yield LocatedRecord({"key": key, AUDIO: audio, **record}, path, number, "line")


def _cells(line: str) -> list[str]:
    cells = bare_cells(line, "|")
    return cells[:3] if not any(cells[3:]) else cells


def _audio(key: str, folder: Path) -> str:
    if not is_audio_name(key):
        return str(folder / "wavs" / f"{key}.wav")
    return locate(beside(beside(key, folder / "wavs"), folder), folder)


def write_subset(kept: Kept, output: Path) -> None:
    """Copy the kept lines, and link `wavs` beside the output, since an id holds no path."""
    if len({path.parent for path in kept}) > 1:
        raise Refusal("several LJSpeech folders cannot be written as one")
    folder = next(iter(kept)).parent
    output = output if output.suffix else output / "metadata.csv"
    lines = []
    for path, numbers in kept.items():
        for line in (line for number, line in numbered_lines(path) if number in numbers):
            key, _, texts = line.partition("|")
            moved = absolute(beside(key, folder), folder)
            lines.append(f"{moved}|{texts}" if is_audio_name(key) else line)
    wavs, link = folder / "wavs", output.with_name("wavs")
    if wavs.is_dir() and link.exists() and not link.samefile(wavs):
        raise Refusal(f"{link} is not the corpus's audio, so write {output.name} to another folder")
    with replacing(output) as draft:
        draft.write_bytes(encoded_lines(output, lines))
        if wavs.is_dir() and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(wavs.absolute(), target_is_directory=True)
