"""WebDataset's tar files: a sample is the files whose names agree up to the first dot."""

import json
import logging
import re
import sys
import tarfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from versa.errors import Refusal
from versa.inputs.corpora.subsets import Kept
from versa.inputs.records import AUDIO, LocatedRecord
from versa.io.files import MAX_FILE_BYTES, MAX_LINE_CHARACTERS, replacing
from versa.io.json_lines import Record
from versa.io.lists import SYSTEM_FOLDERS, is_audio_name
from versa.io.tar import Archive, Span, TarMember

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_TEXT = ("txt", "text", "transcript", "cls")
_AUDIO_FIELDS = (AUDIO, "pred", "gt", "prompt", "mixture")
_ABOUT_THE_CORPUS = re.compile(r"(?i)(.*/)?(readme|licen[cs]e|copying|notice|changelog)[^/]*")

logger = logging.getLogger(__name__)


class _File(NamedTuple):
    """A member named STEM.KIND.SUFFIX, with its number in the tar and its audio or labels."""

    number: int
    kind: str
    suffix: str
    content: TarMember | Record


def read(path: Path, mapped: Collection[str]) -> Iterator[LocatedRecord]:
    """Yield each sample's record without reading audio. A sample's files need not be adjacent."""
    samples = _with_further_clips(path, _samples(path), mapped)
    records = {key: _record(path, files) for key, files in samples.items()}
    with_audio = {key for key, own in records.items() if TarMember in map(type, own.values())}
    if not with_audio:
        raise Refusal(f"no audio found in {path}")
    has_texts, left_out = any("text" in records[key] for key in with_audio), []
    for number, (key, record) in enumerate(records.items()):
        # Keep a transcript without audio, so that a row reports the missing audio.
        is_transcript = has_texts and "text" in record and not _ABOUT_THE_CORPUS.fullmatch(key)
        if key in with_audio or is_transcript:
            members = tuple(file.number for file in samples[key])
            yield LocatedRecord(record | {"key": key}, path, number, "sample", members)
        else:
            left_out.append(key)
    if left_out:
        logger.warning(
            "Leaving out %d samples of %s that have no audio, such as %s",
            *(len(left_out), path, left_out[0]),
        )


def _samples(path: Path) -> dict[str, list[_File]]:
    samples: dict[str, list[_File]] = defaultdict(list)
    # Cached by position in the tar, since seeking back to a link's target would decompress it
    # again.
    labels: dict[tuple[Span, str], Record] = {}
    text_bytes, name = 0, str(path)
    with closing(Archive(path)) as archive:
        for number, member in enumerate(archive.members()):
            if not (parts := _split(member.name)):
                # A link to a folder may point to clips, so list it in the warning about samples
                # left out.
                if not member.span and _split(f"{member.name}.link"):
                    samples.setdefault(member.name.removeprefix("./"), [])
                continue
            (key, extension), span = parts, member.span
            kind, _, suffix = extension.rpartition(".")
            content: TarMember | Record = {}
            if is_audio_name(member.name):
                content = TarMember(name, member.name, span)
            elif span and (suffix == "json" or suffix in _TEXT):
                if (span, extension) not in labels:
                    where = f"{path}: {member.name}"
                    labels[span, extension] = _labels(where, extension, archive, span)
                content = labels[span, extension]
                text_bytes += max(span[1], sum(map(sys.getsizeof, content.values())))
                if text_bytes > MAX_FILE_BYTES:
                    raise Refusal(f"the texts in {path} pass the limit of 1 GB")
            samples[key].append(_File(number, kind, suffix, content))
    return samples


def _with_further_clips(
    path: Path, samples: Mapping[str, list[_File]], mapped: Collection[str]
) -> dict[str, list[_File]]:
    """Make a.v2.flac a separate sample from a.flac, unless `v2` is a field of the corpus."""
    kinds = {
        key: {file.kind for file in files if isinstance(file.content, TarMember)}
        for key, files in samples.items()
    }
    counts = Counter(kind for own in kinds.values() if "" in own for kind in own)
    named = {"", *_AUDIO_FIELDS, *mapped}
    in_every_sample = {kind for kind, count in counts.items() if count == counts[""] > 1}
    for kind in sorted(in_every_sample - named):
        logger.warning(
            "Each of the %d samples of %s has a second clip, KEY.%s, which is its field `%s` and "
            "not an item. To score those clips, pass --fields audio=%s.",
            *(counts[kind], path, kind, kind, kind),
        )
    parted: dict[str, list[_File]] = defaultdict(list)
    for key, files in samples.items():
        if not files:
            parted[key] = []
        further = kinds[key] - named - in_every_sample if "" in kinds[key] else set()
        for file in files:
            if file.kind in further:
                parted[f"{key}.{file.kind}"].append(file._replace(kind=""))
            else:
                parted[key].append(file)
    return parted


def _record(path: Path, files: Sequence[_File]) -> Record:
    clips: dict[str, TarMember] = {}
    stated: Record = {}
    texts: Record = {}
    for _, kind, suffix, content in files:
        if isinstance(content, TarMember):
            if (first := clips.setdefault(kind or AUDIO, content)) is not content:
                both = f"{first.name} and {content.name}"
                raise Refusal(f"{path} holds two clips for one key, {both}. Rename one.")
        elif suffix == "json":
            stated = content | stated
        elif content:
            # LibriTTS has KEY.normalized.txt and KEY.original.txt.
            name = f"{kind}_text" if kind in ("normalized", "original") else kind
            texts[name or ("cls" if suffix == "cls" else "text")] = content["text"]
    record = stated | texts | clips
    # KEY.mic1.txt is the transcript of KEY.mic1.flac.
    for field in filter(texts.__contains__, clips):
        record.setdefault("text" if len(clips) == 1 else f"{field}_text", texts[field])
    return record


def _split(name: str) -> tuple[str, str] | None:
    """Return a file's key and extension, or None for hidden files and WebDataset's metadata."""
    *folders, file = name.removeprefix("./").split("/")
    stem, _, extension = file.partition(".")
    top = (*folders, file)[0]
    if not stem or not extension or top in SYSTEM_FOLDERS or top[:2] == top[-2:] == "__":
        return None
    return "/".join([*folders, stem]), extension.lower()


def _labels(where: str, extension: str, archive: Archive, span: Span) -> Record:
    kind, _, suffix = extension.rpartition(".")
    too_long = f"{where} is longer than {MAX_LINE_CHARACTERS:,} characters"
    # UTF-8 takes up to four bytes for a character.
    if span[1] > 4 * MAX_LINE_CHARACTERS:
        raise Refusal(too_long)
    content = archive.read(*span)
    try:
        text = content.decode("utf-8-sig")
        stated = json.loads(text, parse_constant=lambda _: None) if suffix == "json" else None
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{where} is not {'JSON' if suffix == 'json' else 'text'} in UTF-8"
        ) from error
    if len(text) > MAX_LINE_CHARACTERS:
        raise Refusal(too_long)
    if suffix == "json":
        return stated if isinstance(stated, dict) else {kind or suffix: stated}
    return {"text": " ".join(text.split())}


def write_subset(kept: Kept, output: Path) -> None:
    suffix = output.suffix.lower().replace(".tgz", ".gz")
    mode = f"w:{suffix[1:]}" if suffix in (".gz", ".bz2", ".xz") else "w"
    originals: dict[str, str] = {}
    with replacing(output) as draft, tarfile.TarFile.open(draft, mode) as tar:  # type: ignore[call-overload]
        for path, numbers in kept.items():
            with closing(Archive(path)) as archive:
                for number, member in enumerate(archive.members() if numbers else ()):
                    if number in numbers and member.span:
                        name = _safe_name(member.name)
                        if (other := originals.setdefault(name, member.name)) != member.name:
                            both = f"{other} and {member.name} would both be {name}"
                            raise Refusal(f"{both} in {output}: write a .jsonl manifest")
                        archive.copy(member, name, tar)


def _safe_name(name: str) -> str:
    """Return a member name that cannot be unpacked outside the target folder on any system.

    >>> [_safe_name(name) for name in ("../../up.flac", "/etc/a.txt", r"C:\\x\\..\\a.wav")]
    ['_/_/up.flac', 'etc/a.txt', 'C_/x/_/a.wav']
    """
    parts = (part for part in re.split(r"[/\\]", name) if part not in ("", "."))
    # Windows ignores spaces after the dots.
    plain = "/".join(part if part.strip(". ") else "_" for part in parts)
    return re.sub("^([A-Za-z]):", r"\1_", plain)
