"""From a file, an archive entry or a command to a clip."""

import io
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from versa.errors import CannotScore
from versa.io.audio import Clip, Samples, mix_down
from versa.io.containers import cut_short, require_stated_length, require_whole, split_joined
from versa.io.kaldi import read_archive_entry


@dataclass(frozen=True, slots=True)
class AudioFile:
    """A file, or the entry at `offset` in a Kaldi archive."""

    path: str
    offset: int | None = None

    def __str__(self) -> str:
        return self.path if self.offset is None else f"{self.path}:{self.offset}"

    def read(self) -> Clip:
        try:
            with Path(self.path).open("rb") as file:
                if self.offset is not None:
                    return _decode(read_archive_entry(file, self.offset), str(self))
                if Path(self.path).stat().st_size > _LARGE_FILE_BYTES:
                    with suppress(soundfile.SoundFileError), soundfile.SoundFile(file) as sound:
                        _bounded_length(sound, str(self))
                    file.seek(0)
                content = file.read()
        except OSError as error:
            raise CannotScore(f"cannot read {self}: {error.strerror or error}") from error
        return _decode(content, str(self))


@dataclass(frozen=True, slots=True)
class AudioCommand:
    """A Kaldi pipe entry: a shell command that prints audio."""

    command: str

    def __str__(self) -> str:
        return f"{self.command} |"

    def read(self) -> Clip:
        done = subprocess.run(
            self.command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()[-200:]
            raise CannotScore(f"`{self}` exited with status {done.returncode}: {complaint}")
        return _decode(done.stdout, f"`{self}`")


@dataclass(frozen=True, slots=True, eq=False)
class AudioArray:
    """Samples that the caller already holds."""

    samples: ArrayLike
    rate: int

    def __str__(self) -> str:
        return "<array>"

    def read(self) -> Clip:
        return Clip.of(self.samples, self.rate, "the array")


AudioSource = AudioFile | AudioCommand | AudioArray


Decoded = tuple[Samples, int]

_MAX_HOURS, _MAX_SAMPLES = 4, 10**9
# From this size, the header is held to those limits before the file is loaded.
_LARGE_FILE_BYTES = 10**7
# An Ogg file's clock may be a frame or two ahead of its samples.
_OGG_SLACK_S = 0.05
# Formats whose length is stated; for the rest FFmpeg guesses it from the bit rate.
_STATED_LENGTH = re.compile("mp4|matroska")
_MP3_LENGTH_FRAME = re.compile(b"Xing|Info")


def _decode(content: bytes, name: str) -> Clip:
    if not content:
        raise CannotScore(f"{name} is empty (0 bytes)")
    parts = []
    for part in split_joined(content):
        require_whole(part, name)
        # FFmpeg knows more formats, and reads a streamed file whose header gives no length.
        parts.append(_decode_with_libsndfile(part, name) or _decode_with_ffmpeg(part, name))
    (samples, rate), *others = parts
    if any(other_rate != rate for _, other_rate in others):
        raise _mixed_rates(name)
    return Clip.of(np.concatenate([part for part, _ in parts]) if others else samples, rate, name)


def _decode_with_libsndfile(content: bytes, name: str) -> Decoded | None:
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as sound:
            if not (length := _bounded_length(sound, name)):
                return None
            require_stated_length(sound, content, name)
            # float32 holds every other subtype exactly, in half the memory.
            wide = sound.subtype in ("PCM_32", "DOUBLE")
            # GSM and G.721 cannot seek, and so need to be told how much to read.
            frames = sound.read(length, "float64" if wide else "float32", always_2d=True)
    except soundfile.SoundFileError:
        return None
    if sound.format == "OGG" and length - len(frames) > _OGG_SLACK_S * sound.samplerate:
        raise CannotScore(f"{name} is damaged: pages are missing from its middle")
    return (mix_down(frames, name), sound.samplerate) if len(frames) else None


def _bounded_length(sound: soundfile.SoundFile, name: str) -> int:
    """0 for MP3, whose length libsndfile guesses, and for a stream that states the largest."""
    frames = 0 if sound.format == "MP3" or sound.frames > 2**40 else sound.frames
    _require_bounded(frames, sound.channels, sound.samplerate, name)
    return frames


def _decode_with_ffmpeg(content: bytes, name: str) -> Decoded:
    import av

    blocks: list[np.ndarray] = []
    rate, length = 1, 0
    try:
        # No protocols: a playlist under an audio name must not open other files or addresses.
        with av.open(io.BytesIO(content), "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise CannotScore(f"{name} has no audio stream")
            to_floats = av.AudioResampler(format="fltp")
            for packet in container.demux(audio=0):
                for frame in _frames_of(packet, is_mp3=container.format.name == "mp3"):
                    if blocks and frame.sample_rate != rate:
                        raise _mixed_rates(name)
                    blocks += [converted.to_ndarray().T for converted in to_floats.resample(frame)]
                    rate, length = frame.sample_rate, length + frame.samples
                    _require_bounded(length, len(frame.layout.channels), rate, name)
            stated_s = _stated_duration_s(container, content)
    except av.FFmpegError as error:
        raise CannotScore(f"{name} is not audio, or is damaged: {error.strerror}") from error
    if not blocks:
        raise CannotScore(f"{name} has no samples")
    samples = mix_down(np.concatenate(blocks), name)
    # Encoders pad by a few frames.
    if len(samples) / rate < 0.98 * stated_s - 0.25:
        raise cut_short(name, len(samples) / rate / stated_s)
    return samples, rate


def _mixed_rates(name: str) -> CannotScore:
    return CannotScore(f"{name} joins files of different sample rates")


def _require_bounded(frames: int, channels: int, rate: int, name: str) -> None:
    if frames > _MAX_HOURS * 3600 * rate or frames * channels > _MAX_SAMPLES:
        raise CannotScore(
            f"{name} passes the limit of {_MAX_HOURS} hours or {_MAX_SAMPLES:,} samples"
        )


def _frames_of(packet: Any, is_mp3: bool) -> list[Any]:
    import av

    try:
        return packet.decode()
    except av.InvalidDataError:
        # Where MP3 files were joined, or at the end of one, a tag stands among the frames.
        if is_mp3 and re.search(b"ID3|TAG", bytes(packet)):
            return []
        raise


def _stated_duration_s(container: Any, content: bytes) -> float:
    """0 if the file does not state it."""
    kind = container.format.name
    has_length_frame = kind == "mp3" and _MP3_LENGTH_FRAME.search(content, 0, 4096)
    is_stated = has_length_frame or _STATED_LENGTH.search(kind)
    # With pictures, the length may be the video's.
    return (container.duration or 0) / 1e6 if is_stated and not container.streams.video else 0.0
