"""Frames, windows and polyphase resampling in NumPy alone: scipy.signal takes seconds to import."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from versa.io.audio import Samples, frame_power

_BLOCK_FRAMES = 512
_PAUSE_FRAME_S = 0.02


def frames_of(samples: Samples, length: int, hop: int) -> Samples:
    """Every whole frame along the first axis, as a view."""
    return sliding_window_view(samples, length, axis=0)[::hop]


def in_blocks(*sequences: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Equally long sequences, a block of each at a time, so that memory stays bounded."""
    for start in range(0, len(sequences[0]), _BLOCK_FRAMES):
        yield tuple(sequence[start : start + _BLOCK_FRAMES] for sequence in sequences)


def inner_hann(length: int) -> Samples:
    """MATLAB's `hanning`: a Hann window without its two zeros."""
    return np.hanning(length + 2)[1:-1]


def power_spectra(frames: Samples, window: Samples, fft_size: int) -> Samples:
    spectra = np.fft.rfft(frames * window, fft_size)
    return spectra.real**2 + spectra.imag**2


def magnitude_blocks(samples: Samples, window: Samples, hop: int) -> Iterator[Samples]:
    """Frames by bins, a block at a time, for the frames that lie wholly within the signal."""
    for (frames,) in in_blocks(frames_of(samples, len(window), hop)):
        yield np.abs(np.fft.rfft(frames * window))


def resample_with_kaiser(
    samples: Samples, up: int, down: int, half_length: int, beta: float
) -> Samples:
    """Resample by `up / down` as MATLAB and Octave do, for measures defined with their filter."""
    offsets = np.arange(-half_length, half_length + 1)
    taps = np.sinc(offsets / max(up, down)) * np.kaiser(len(offsets), beta)
    taps *= up / taps.sum()
    margin = half_length // up + 1
    padded = np.pad(samples, margin)
    resampled = np.empty(-(-len(samples) * up // down))
    for phase in range(min(up, len(resampled))):
        first_input, first_tap = divmod(phase * down - half_length + up - 1, up)
        branch = taps[up - 1 - first_tap :: up]
        outputs = resampled[phase::up]
        inputs = frames_of(padded[margin + first_input :], len(branch), down)[: len(outputs)]
        # Unlike `@`, einsum never copies the overlapping frames.
        outputs[:] = np.einsum("ij,j->i", inputs, np.ascontiguousarray(branch))
    return resampled


def split_at_pauses(samples: Samples, rate: int, max_duration_s: float) -> list[slice]:
    """Cover a signal with pieces no longer than the limit, each cut at its quietest late moment."""
    limit = int(max_duration_s * rate)
    frame_length = int(rate * _PAUSE_FRAME_S)
    # A quarter of a second of quiet is a pause; less may be the closure inside a word.
    smoothing = np.hanning(15)
    pieces, start = [], 0
    while len(samples) - start > limit:
        earliest = start + limit // 2
        # Leave the last piece a few seconds: recognisers invent words for a sliver.
        latest = min(start + limit, len(samples) - limit // 10)
        power = frame_power(samples[earliest:latest], frame_length)
        quietest = int(np.argmin(np.convolve(power, smoothing, mode="valid")))
        end = earliest + (quietest + len(smoothing) // 2) * frame_length
        pieces.append(slice(start, end))
        start = end
    return [*pieces, slice(start, len(samples))]


def covering_windows(samples: Samples, length: int) -> list[Samples]:
    """The fewest evenly spaced windows that cover the signal; a shorter one is its own window.

    >>> [window.tolist() for window in covering_windows(np.arange(5), 2)]
    [[0, 1], [1, 2], [3, 4]]
    """
    count = -(-len(samples) // length)
    starts = np.linspace(0, max(0, len(samples) - length), count).astype(int)
    return [samples[start : start + length] for start in starts]
