"""Clips and their spectrograms, encoded for embedding in a page."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import soundfile
from PIL import Image

from versa.engine.decoded import digest_of, read_or_error
from versa.errors import CannotScore, Refusal
from versa.inputs.locations import source_at
from versa.io.audio import Clip, Waveform
from versa.io.held import release_held

MAX_DURATION_S = 30
LEFT_OUT = "left out to keep this page small"

_TOP_HZ = 12_000
_FRAME, _COLUMNS, _ROWS = 512, 360, 96
_FLOOR_DB, _CEILING_DB = -105, -25
_COLOURS = np.array([(12, 10, 32), (72, 24, 106), (170, 48, 106), (244, 124, 66), (252, 246, 190)])
_PLAYABLE_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)


class Recording(NamedTuple):
    """An audio source, as a row's `input` records it. `number` selects one separated source."""

    location: str | tuple[str, ...]
    digest: str | None
    number: int = 0


class Sound(NamedTuple):
    """An embedded clip. `audio` and `picture` are data URLs; the duration is the whole clip's."""

    audio: str
    picture: str
    duration_s: float


@dataclass
class PageAudio:
    """The sounds embedded in a page, and the reason why each other recording is absent."""

    lossless: bool
    sounds: dict[Recording, Sound] = field(default_factory=dict)
    absent: dict[Recording, str] = field(default_factory=dict)

    def known(self) -> set[Recording]:
        return {*self.sounds, *self.absent}

    @cached_property
    def numbers(self) -> dict[Recording, int]:
        """Each sound's place in the page's list."""
        return {recording: number for number, recording in enumerate(self.sounds)}


def gather_sounds(
    wanted: Sequence[Recording], budget_bytes: int, further: Iterable[Recording] = ()
) -> PageAudio:
    """Encode the `wanted` recordings as FLAC if all fit, and otherwise as many as fit as MP3.

    The `further` recordings are then added until half of the budget is used.
    """
    for lossless in (True, False):
        library = PageAudio(lossless)
        room = _add(library, wanted, budget_bytes)
        if room >= 0:
            break
    library.absent |= dict.fromkeys(set(wanted) - library.known(), LEFT_OUT)
    _add(library, further, room - budget_bytes // 2)
    release_held()
    return library


def _add(library: PageAudio, recordings: Iterable[Recording], room: int) -> int:
    """Add recordings, and return the bytes left: a negative number if one did not fit."""
    for recording in recordings:
        if room < 0:
            break
        if recording in library.sounds or recording in library.absent:
            continue
        try:
            sound = _sound(recording, library.lossless)
        except CannotScore as reason:
            library.absent[recording] = str(reason)
            room -= len(str(reason))
        else:
            if (room := room - len(sound.audio) - len(sound.picture)) >= 0:
                library.sounds[recording] = sound
    return room


def _sound(recording: Recording, lossless: bool) -> Sound:
    written = recording.location
    clips = [_clip(each) for each in ([written] if isinstance(written, str) else written)]
    if recording.digest not in (None, digest_of(clips)):
        raise CannotScore(f"{written} has changed since it was scored")
    clip = clips[recording.number]
    excerpt = Clip(clip.samples[: MAX_DURATION_S * clip.rate], clip.rate)
    return Sound(_audio(excerpt, lossless), _spectrogram(excerpt), clip.duration_s)


def _clip(location: str) -> Clip:
    try:
        source = source_at(location)
    except Refusal:  # A command in a result file is never run.
        source = None
    if source is None or location.startswith(("<array>", "<bytes>")):
        raise CannotScore("not scored from a file")
    audio = read_or_error(source)
    if not isinstance(audio, Waveform):
        raise CannotScore(str(audio))
    return audio.mean


def _audio(clip: Clip, lossless: bool) -> str:
    rate = next((rate for rate in _PLAYABLE_RATES if rate >= clip.rate), _PLAYABLE_RATES[-1])
    samples, encoded = clip.at(rate), io.BytesIO()
    samples = samples / max(1, np.abs(samples).max())
    soundfile.write(encoded, samples, rate, format="FLAC" if lossless else "MP3")
    return _data_url("audio/flac" if lossless else "audio/mpeg", encoded)


def _spectrogram(clip: Clip) -> str:
    """A JPEG on fixed frequency and level scales, so that lost bandwidth and gain are visible."""
    samples = np.pad(clip.at(2 * _TOP_HZ), _FRAME // 2)
    starts = np.linspace(0, len(samples) - _FRAME, _COLUMNS).astype(int)
    window = np.hanning(_FRAME)
    spectra = np.abs(np.fft.rfft(samples[starts[:, None] + np.arange(_FRAME)] * window))
    level_db = 20 * np.log10(2 * spectra.T[::-1] / window.sum() + 1e-12)
    shades = np.linspace(_FLOOR_DB, _CEILING_DB, len(_COLOURS))
    pixels = np.dstack([np.interp(level_db, shades, channel) for channel in _COLOURS.T])
    encoded = io.BytesIO()
    picture = Image.fromarray(pixels.astype(np.uint8)).resize((_COLUMNS, _ROWS))
    picture.save(encoded, "JPEG", quality=70)
    return _data_url("image/jpeg", encoded)


def _data_url(media_type: str, content: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"
