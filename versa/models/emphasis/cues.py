"""Each word's pitch, level and length, and how they compare with the rest of its sentence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from versa.io.audio import Samples
from versa.models.emphasis.contours import (
    FRAMES_PER_S,
    RATE,
    Contours,
    Track,
    contours_of,
    weighted_quantiles,
)
from versa.text.word_shape import is_function_word, letters_and_syllables, sound_shares

Table = NDArray[np.float64]

CUES = ("peak", "pitch", "fall", "rise", "level", "effort", "length", "mass")

_SENTENCE_END = regex.compile(r"[.!?。！？][\p{Pf}\p{Pe}\"']*$")
_PHRASE_END = regex.compile(r"[,;:.!?…—、，。！？][\p{Pf}\p{Pe}\"']*$")
_MIN_WORDS, _MAX_WORDS = 4, 32
_LONGEST_PAUSE_S = 1.5
# Aligners end a word early if a pause follows.
_LONGEST_TAIL_S = 0.25
_MARGIN_S = 0.15
_SOUND_RANGE_DB = 38
# An accent's rise may start before its word, and its fall end after it.
_SPILL_FRAMES = 12
_LOWEST_ST = -7
_SHARES_OF_A_WORD = (0.08, 0.28, 0.5, 0.72, 0.92)


class Spoken(NamedTuple):
    """A word, with the best guess at its true start."""

    text: str
    start_s: float
    end_s: float


class Measured(NamedTuple):
    """A sentence's words, one a row.

    Attributes:
        cues: One column for each of `CUES`, less its mean over the sentence.
        places: What is known without the audio: the kind of word, and its position.
        surroundings: Pauses beside the word, and how level the pitch is before and after it.
        shapes: The pitch's course through the word, within the sentence's range.
    """

    cues: Table
    places: Table
    surroundings: Table
    shapes: Table


def sentences(words: Sequence[Spoken]) -> Iterator[slice]:
    """Split the words into sentences. A very short sentence is merged with its neighbour."""
    pauses_s = [after.start_s - word.end_s for word, after in pairwise(words)]
    start = 0
    for end in range(1, len(words)):
        ends_here = _SENTENCE_END.search(words[end - 1].text)
        if pauses_s[end - 1] > _LONGEST_PAUSE_S or (
            ends_here and min(end - start, len(words) - end) >= _MIN_WORDS
        ):
            yield slice(start, end)
            start = end
        elif end - start >= _MAX_WORDS and len(words) - end >= _MIN_WORDS:
            cut = max(range(start + 2 * _MIN_WORDS, end + 1), key=lambda at: pauses_s[at - 1])
            yield slice(start, cut)
            start = cut
    if words:
        yield slice(start, len(words))


def excerpt(samples: Samples, words: Sequence[Spoken]) -> tuple[Samples, list[Spoken]]:
    """Cut out the 16 kHz samples around these words, and shift the words' times to match."""
    first = min(int(max(0, words[0].start_s - _MARGIN_S) * RATE), len(samples) - 1)
    last = max(first + 1, int((words[-1].end_s + _LONGEST_TAIL_S) * RATE))
    shift_s = first / RATE
    moved = [Spoken(text, start_s - shift_s, end_s - shift_s) for text, start_s, end_s in words]
    return samples[first:last], moved


def word_frames(contours: Contours, words: Sequence[Spoken]) -> list[slice]:
    """Each word's frames: up to the next word's start, less the silence at both ends."""
    level_db = contours.level_db
    floor_db = min(np.percentile(level_db, 3) + 6, -22)
    sounding = level_db > max(floor_db, -_SOUND_RANGE_DB)
    spans = []
    for word, next_s in zip(words, [*(word.start_s for word in words[1:]), np.inf], strict=True):
        start = min(max(0, round(word.start_s * FRAMES_PER_S)), len(level_db) - 1)
        end = max(start + 2, round(min(next_s, word.end_s + _LONGEST_TAIL_S) * FRAMES_PER_S))
        audible = start + np.flatnonzero(sounding[start:end])
        spans.append(
            slice(audible[0], audible[-1] + 1) if len(audible) > 1 else slice(start, start + 2)
        )
    return spans


def measure(samples: Samples, words: Sequence[Spoken], language: str | None) -> Measured:
    """Measure a sentence of two or more words in 16 kHz samples."""
    samples, words = excerpt(samples, words)
    return measure_contours(contours_of(samples), words, language)


def measure_contours(contours: Contours, words: Sequence[Spoken], language: str | None) -> Measured:
    spans = word_frames(contours, words)
    pitch_st = _relative_pitch(contours)
    low_st = -2.0 if np.isnan(pitch_st).all() else min(-2.0, _trough(pitch_st))
    cues = np.array([_word_cues(contours, pitch_st, low_st, span) for span in spans])
    pauses_s = np.array([0, *(b.start - a.stop for a, b in pairwise(spans)), 0]) / FRAMES_PER_S
    pauses_s = np.clip(pauses_s, 0, 0.3)
    spreads = [
        (_spread(pitch_st[: span.start]), _spread(pitch_st[span.stop + _SPILL_FRAMES // 2 :]))
        for span in spans
    ]
    surroundings = np.column_stack([pauses_s[:-1], pauses_s[1:], -np.array(spreads)])
    shapes = _shapes(contours, pitch_st, spans)
    return Measured(cues - cues.mean(axis=0), _places(words, language), surroundings, shapes)


def centred(places: Table) -> Table:
    """Subtract the sentence's mean from the `places` features, as is done for the cues."""
    return places - places.mean(axis=0)


def surplus(measured: Measured, expectation: Table) -> Table:
    """The cues, minus those expected of such a word at that position in neutral speech.

    Args:
        expectation: The linear map from `centred` places to the cues of neutral speech.
    """
    return measured.cues - centred(measured.places) @ expectation


def softly_clipped(standardised: Table) -> Table:
    """Limit extreme values, so that one faulty measurement cannot decide the score."""
    return 3 * np.tanh(standardised / 3)


def _relative_pitch(contours: Contours) -> Track:
    voiced = ~np.isnan(contours.pitch_st)
    median_st = np.median(contours.pitch_st[voiced]) if voiced.any() else 0
    return np.maximum(contours.pitch_st - median_st, _LOWEST_ST)


def _word_cues(contours: Contours, pitch_st: Track, low_st: float, span: slice) -> list[float]:
    voiced = ~np.isnan(pitch_st[span])
    # Unvoiced frames count for less, or a loud fricative would look like a stressed vowel.
    penalty_db = np.where(voiced, 0.0, 8.0)
    # Frames at the word's edges count for less too, as they may belong to a neighbouring word.
    inwards = np.minimum(np.arange(len(voiced)), np.arange(len(voiced))[::-1] + 1)
    penalty_db += np.interp(inwards, [0, 4], [8, 0])
    vowel_db = contours.vowel_db[span] - penalty_db
    effort_db = contours.effort_db[span] - penalty_db
    amplitude = 10 ** (vowel_db / 20)
    # An unvoiced word is reduced or creaky, so treat its pitch as low and flat.
    peak_st, mean_st, fall_st, rise_st = low_st, low_st - 0.5, 0.0, 0.0
    if voiced.sum() >= 3:
        own_st, weights = pitch_st[span][voiced], amplitude[voiced]
        (peak_st,) = weighted_quantiles(own_st, weights, [0.85])
        mean_st = np.average(own_st, weights=weights)
        top = span.start + np.flatnonzero(voiced)[np.argmax(own_st >= peak_st - 1e-9)]
        fall_st = peak_st - _trough(pitch_st[top : span.stop + _SPILL_FRAMES])
        rise_st = peak_st - _trough(pitch_st[max(0, span.start - _SPILL_FRAMES) : top + 1])
    return [
        peak_st,
        mean_st,
        fall_st,
        rise_st,
        max(_loudest(vowel_db), -30),
        max(_loudest(effort_db), -45),
        np.log(span.stop - span.start + 4),
        np.log(np.sum(amplitude**0.6) + 0.5),
    ]


def _shapes(contours: Contours, pitch_st: Track, spans: Sequence[slice]) -> Table:
    """Each word's pitch contour, sampled evenly over its vowels, where accents are aligned."""
    voiced = ~np.isnan(pitch_st)
    frames = np.arange(len(voiced))
    voiced_st = pitch_st[voiced] if voiced.any() else np.zeros(1)
    low_st, high_st = np.percentile(voiced_st, [4, 96])
    width_st = high_st - low_st + 2
    heights = (
        np.interp(frames, frames[voiced] if voiced.any() else [0], voiced_st) - low_st
    ) / width_st
    amplitude = 10 ** ((contours.vowel_db - 8 * ~voiced) / 30)
    rows = []
    for span in spans:
        own, weights = heights[span], amplitude[span]
        below = np.cumsum(weights) / weights.sum()
        places = np.searchsorted(below, _SHARES_OF_A_WORD)
        loudest = np.argmax(weights)
        rows.append(
            [
                *own[places],
                own[loudest],
                np.median(own[-3:]),
                *np.maximum(contours.vowel_db[span][places[::2]], -35) / 10,
                below[loudest],
                weights @ voiced[span] / weights.sum(),
                np.log(width_st),
            ]
        )
    return np.array(rows)


def _trough(pitch_st: Track) -> float:
    voiced = np.sort(pitch_st[~np.isnan(pitch_st)])
    return voiced[len(voiced) // 10]


def _loudest(level_db: Track) -> float:
    return np.sort(level_db)[-5:].mean()


def _spread(pitch_st: Track) -> float:
    voiced = np.sort(pitch_st[~np.isnan(pitch_st)])
    if len(voiced) < 8:
        return 2.0
    return voiced[len(voiced) * 9 // 10] - voiced[len(voiced) // 4]


def _places(words: Sequence[Spoken], language: str | None) -> Table:
    weak = np.array([is_function_word(word.text, language) for word in words])
    letters, syllables = np.array([letters_and_syllables(word.text, language) for word in words]).T
    index = np.arange(len(words))
    last = index == index[-1]
    ends_phrase = np.array([bool(_PHRASE_END.search(word.text)) for word in words]) & ~last
    strong_before = np.cumsum(~weak) - ~weak
    strong_after = np.sum(~weak) - np.cumsum(~weak)
    is_question = words[-1].text.rstrip("\"'”»").endswith(("?", "？"))
    return np.column_stack(
        [
            weak,
            np.log(letters),
            np.log(syllables),
            [sound_shares(word.text, language) for word in words],
            index / index[-1],
            index == 0,
            last,
            last & weak,
            last & is_question,
            ends_phrase,
            ~weak & (strong_before == 0),
            ~weak & (strong_after == 0),
            1 / (1 + strong_after),
            1 / (1 + index),
            np.full(len(words), is_question),
            np.full(len(words), np.log(min(len(words), 20))),
        ]
    )
