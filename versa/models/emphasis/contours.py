"""Pitch and level of one sentence, a hundred times a second.

Pitch is tracked as in Boersma (1993): peaks of the normalised autocorrelation, and the cheapest
path through them. A second pass keeps to the speaker's range, which removes most octave errors.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from versa.io.audio import Samples

Track = NDArray[np.float64]

RATE = 16000
FRAMES_PER_S = 100

_WINDOW, _FFT = 720, 1024
_LOWEST_HZ, _HIGHEST_HZ = 60, 650
_CANDIDATES = 5
_VOICING_THRESHOLD = 0.55
_VOICED_RANGE_DB = 35
# The costs of the pitch path search, in units of autocorrelation.
_COST_OF_AN_OCTAVE_LOWER = 0.02
_COST_OF_AN_OCTAVE_JUMP = 0.7
_COST_OF_A_VOICING_CHANGE = 0.2
_COST_OF_A_SEMITONE_OUTSIDE = 0.06
# Semitones around the median pitch. Emphasis goes far above it; a pitch far below is creak.
_SPEAKER_RANGE_ST = (-9, 14)
_MIN_VOICED_FRAMES = 4


class Contours(NamedTuple):
    """Frame `i` is centred on `i / FRAMES_PER_S` seconds.

    Attributes:
        pitch_st: Semitones above 100 Hz; NaN where unvoiced.
        level_db: The level of the whole band, fricatives included.
        vowel_db: From 250 to 3000 Hz, where vowels are strong and other sounds weak.
        effort_db: From 1000 to 4000 Hz, which gains most when a voice is raised.
    """

    pitch_st: Track
    level_db: Track
    vowel_db: Track
    effort_db: Track


def contours_of(samples: Samples) -> Contours:
    """The contours of 16 kHz samples. Levels are relative to the loudest frame."""
    padded = np.pad(samples - samples.mean(), _WINDOW // 2)
    frames = sliding_window_view(padded, _WINDOW)[:: RATE // FRAMES_PER_S]
    window = np.hanning(_WINDOW)
    spectra = np.abs(np.fft.rfft(frames * window, _FFT)) ** 2
    hz = np.fft.rfftfreq(_FFT, 1 / RATE)
    bands = [(80, 8000), (250, 3000), (1000, 4000), (60, 1500)]
    powers = np.array([spectra[:, (hz >= low) & (hz < high)].sum(axis=1) for low, high in bands])
    level_db, vowel_db, effort_db, low_db = 10 * np.log10(powers / (powers.max() or 1) + 1e-8)
    harmonics = spectra * np.interp(hz, [40, 70, 1000, 2000], [0, 1, 1, 0])
    quietness = np.clip((low_db.max() - low_db - _VOICED_RANGE_DB + 10) / 20, 0, None)
    pitch_st = _track(*_candidates(harmonics, window), _VOICING_THRESHOLD + quietness, low_db)
    return Contours(pitch_st, level_db, vowel_db, effort_db)


def weighted_quantiles(values: Track, weights: Track, shares: list[float]) -> Track:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) - weights[order] / 2
    return np.interp(np.array(shares) * weights.sum(), below, values[order])


def _candidates(spectra: Track, window: Track) -> tuple[Track, Track]:
    """The pitches and strengths of each frame's best autocorrelation peaks."""
    lags = np.arange(RATE // _HIGHEST_HZ, RATE // _LOWEST_HZ + 1)
    of_window = np.fft.irfft(np.abs(np.fft.rfft(window, _FFT)) ** 2)
    raw = np.fft.irfft(spectra)
    correlation = raw[:, lags] / (raw[:, :1] + 1e-30) / (of_window[lags] / of_window[0])
    before, here, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    is_peak = (here > before) & (here >= after)
    offset = 0.5 * (before - after) / np.where(is_peak, before - 2 * here + after, np.inf)
    pitch_st = 12 * np.log2(RATE / (lags[1:-1] + offset) / 100)
    strength = np.where(is_peak, np.minimum(here, 1) + _COST_OF_AN_OCTAVE_LOWER * pitch_st / 12, -9)
    best = np.argpartition(-strength, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    return np.take_along_axis(pitch_st, best, 1), np.take_along_axis(strength, best, 1)


def _track(pitch_st: Track, strength: Track, unvoiced_strength: Track, level_db: Track) -> Track:
    first = _best_path(pitch_st, strength, unvoiced_strength)
    voiced = ~np.isnan(first)
    if not voiced.any():
        return first
    (median_st,) = weighted_quantiles(first[voiced], 10 ** (level_db[voiced] / 40), [0.5])
    outside_st = np.abs(pitch_st - np.clip(pitch_st, *(median_st + np.array(_SPEAKER_RANGE_ST))))
    strength = strength - _COST_OF_A_SEMITONE_OUTSIDE * outside_st
    track = _best_path(pitch_st, strength, unvoiced_strength)
    edges = np.flatnonzero(np.diff(~np.isnan(track), prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        if end - start < _MIN_VOICED_FRAMES:
            track[start:end] = np.nan
    return track


def _best_path(pitch_st: Track, strength: Track, unvoiced_strength: Track) -> Track:
    """The best pitch path, by Viterbi's algorithm. Each frame's last state means unvoiced."""
    states = np.column_stack([pitch_st, np.full(len(pitch_st), np.nan)])
    gains = np.column_stack([strength, unvoiced_strength])
    jumps = _COST_OF_AN_OCTAVE_JUMP * np.abs(states[1:, :, None] - states[:-1, None, :]) / 12
    costs = np.nan_to_num(jumps, nan=_COST_OF_A_VOICING_CHANGE)
    costs[:, -1, -1] = 0
    totals, came_from = gains[0], []
    for cost, gain in zip(costs, gains[1:], strict=True):
        reached = totals - cost
        came_from.append(reached.argmax(axis=1))
        totals = reached.max(axis=1) + gain
    path = [totals.argmax()]
    for sources in reversed(came_from):
        path.append(sources[path[-1]])
    return states[np.arange(len(states)), path[::-1]]
