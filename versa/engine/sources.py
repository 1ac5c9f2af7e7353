"""Turning what a caller gives for each input (paths, arrays, records) into keyed values."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Generic, TypeVar

from versa.errors import Refusal
from versa.io.audio import as_array
from versa.io.corpora.lists import (
    IoMode,
    audio_file,
    is_audio_name,
    read_audio_list,
    read_transcripts,
)
from versa.io.corpora.manifest import Record, read_manifest
from versa.io.decode import AudioArray, AudioSource
from versa.io.files import user_path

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


def keyed_audio(given: Any, name: str, io: IoMode, fs: int | None) -> Keyed[AudioSource]:
    """A list, folder or file; one array; or a sequence or mapping of files and arrays."""
    if isinstance(given, (str, os.PathLike)):
        path = user_path(given)
        single = is_audio_name(path.name) and not path.is_dir()
        return Keyed(read_audio_list(path, io), str(given), positional=single)
    if isinstance(given, Mapping):
        return Keyed({str(key): audio_source(one, fs) for key, one in given.items()}, name)
    several = isinstance(given, (list, tuple)) and not any(isinstance(x, Real) for x in given[:2])
    listed = enumerate(given if several else [given])
    return Keyed({str(index): audio_source(one, fs) for index, one in listed}, name, True)


def keyed_text(given: Any, for_one_clip: bool) -> Keyed[str]:
    """A `key text` file, a mapping or a sequence; or, for one clip, its transcript itself."""
    if isinstance(given, str) and for_one_clip and not os.path.isfile(given):  # noqa: PTH113
        # A misspelt path must not be scored as what was said.
        given = given if re.fullmatch(r"\S*([/\\]\S+|\.txt)", given, re.ASCII) else [given]
    if isinstance(given, (str, os.PathLike)):
        return Keyed(read_transcripts(user_path(given)), str(given))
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
        return audio_file(os.fspath(given), folder)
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
