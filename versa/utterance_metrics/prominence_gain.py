"""Whether chosen words stand out more in the prediction than in the reference.

SpeechEditBench's measure. A word's prominence is 0.5 ln(its RMS / the clip's) + 0.3 log2(its
median F0 / the clip's) + 0.2 ln(its duration / the clip's).
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.models.asr import paraformer
from versa.models.asr.faster_whisper import FasterWhisper
from versa.models.asr.plain_whisper import PipelineWordTimes, PlainWhisper
from versa.models.asr.word_times import TimedTranscript, Word, word_timer
from versa.models.base import Model
from versa.models.pitch.pyin import HOP, RATE, Contours, Pyin, voiced_median
from versa.models.weights import HubWeights, uses_weights
from versa.text.edit_bench_text import han_and_ascii
from versa.text.language import language_code, unspaced_language_of
from versa.utterance_metrics.transcript import Backend, transcript_setup, transcript_weights

Token = tuple[str, float, float]
Measured = dict[str, Any]

_EPSILON = 1e-8
_SHORTEST_WINDOW_S = 0.02
_ENGLISH_WORD = re.compile("[a-z0-9']+")


@dataclass(frozen=True)
class WordAnalyzer:
    timer: Model[tuple[Clip, str | None], TimedTranscript]
    pitch: Pyin


def _weights(model_tag: str, backend: Backend, cache_dir: str | None) -> HubWeights:
    if backend == "paraformer":
        return paraformer.paraformer_weights(model_tag, paraformer.TIMING_MODEL)
    return transcript_weights(model_tag, backend, cache_dir)


@uses_weights(_weights)
def prominence_gain_setup(
    model_tag: str = "default",
    backend: Backend = "faster_whisper",
    use_gpu: bool = False,
    cache_dir: str | None = None,
) -> WordAnalyzer:
    """Choose the recogniser that gives each word's start and end.

    Args:
        model_tag: A Whisper's size (`default` is `large-v3`), name or folder, or the folder of a
            Paraformer that gives token times.
        backend: `faster_whisper`, `transformers`, or `paraformer` (extra `funasr`) for Mandarin.
        cache_dir: Where the model is downloaded, instead of the usual caches.
    """
    if backend == "paraformer":
        recognizer = paraformer.paraformer_model(_weights(model_tag, backend, cache_dir), use_gpu)
        return WordAnalyzer(paraformer.ParaformerTimes(recognizer), Pyin())
    whisper = transcript_setup(model_tag, backend, use_gpu, cache_dir)
    if isinstance(whisper, PlainWhisper):
        return WordAnalyzer(PipelineWordTimes(whisper), Pyin())
    assert isinstance(whisper, FasterWhisper)
    return WordAnalyzer(word_timer(whisper, "whisper"), Pyin())


def prominence_gain_metric(
    model: WordAnalyzer,
    pred_x: ArrayLike,
    gt_x: ArrayLike,
    fs: int,
    stress_words: list[str],
    gt_fs: int | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    """`prominence_gain`, the mean rise in prominence, and `prominence_gain_share` of words rising.

    A word that is not recognised in both clips counts as not rising, and is left out of the mean.

    Args:
        stress_words: The words or phrases to look at, in English or Chinese.
    """
    if not stress_words:
        raise CannotScore("`stress_words` is empty", code="invalid_field")
    code = language_code(language) or unspaced_language_of("".join(stress_words)) or "en"
    sides, heard = {}, {}
    for side, clip in (
        ("gt", Clip.of(gt_x, gt_fs or fs, "the reference")),
        ("pred", Clip.of(pred_x, fs, "the prediction")),
    ):
        timed = model.timer.one((clip, code))
        tokens = timed_tokens(timed["words"], code)
        heard[side] = {"text": timed["text"], "token_count": len(tokens)}
        runs = (find_word(word, tokens, code) for word in stress_words)
        sides[side] = [
            prominence(run, model.pitch.one(clip), clip.duration_s) if run else None for run in runs
        ]
    return {**gains(stress_words, sides["gt"], sides["pred"]), "prominence_heard": heard}


def gains(
    words: Sequence[str], gt: Sequence[Measured | None], pred: Sequence[Measured | None]
) -> dict[str, Any]:
    details: list[dict[str, Any]] = [
        {"word": word, "gt": before, "pred": after, "gain": None}
        | ({"gain": after["prominence"] - before["prominence"]} if before and after else {})
        for word, before, after in zip(words, gt, pred, strict=True)
    ]
    found = [each["gain"] for each in details if each["gain"] is not None]
    return {
        "prominence_gain_share": sum(gain > 0 for gain in found) / len(words),
        "prominence_gain": sum(found) / len(found) if found else None,
        "prominence_words": details,
    }


def timed_tokens(words: Sequence[Word], language: str) -> list[Token]:
    tokens = []
    for word in words:
        start_s, end_s = word["start_s"], word["end_s"]
        english = "".join(_ENGLISH_WORD.findall(word["text"].lower()))
        text = han_and_ascii(word["text"]) if language == "zh" else english
        if text and start_s is not None and end_s is not None and end_s > start_s:
            tokens.append((text, round(start_s, 4), round(end_s, 4)))
    return tokens


def find_word(word: str, tokens: Sequence[Token], language: str) -> Sequence[Token]:
    """The tokens of the word's first occurrence, or no tokens if it does not occur."""
    texts = [text for text, _, _ in tokens]
    if language == "zh":
        wanted = han_and_ascii(word)
        at = "".join(texts).find(wanted)
        owners = [index for index, text in enumerate(texts) for _ in text]
        return tokens[owners[at] : owners[at + len(wanted) - 1] + 1] if wanted and at >= 0 else []
    parts = _ENGLISH_WORD.findall(word.lower())
    runs = (slice(at, at + len(parts)) for at in range(len(texts)))
    return next((tokens[run] for run in runs if texts[run] == parts), [])


def prominence(run: Sequence[Token], contours: Contours, duration_s: float) -> Measured:
    texts, starts_s, ends_s = zip(*run, strict=True)
    start_s = min(max(min(starts_s), 0), duration_s)
    end_s = max(start_s + _SHORTEST_WINDOW_S, min(max(ends_s), duration_s))
    rms, f0_hz = contours["rms"], contours["f0_hz"]
    times_s = np.arange(len(rms)) * HOP / RATE
    inside = (times_s >= start_s) & (times_s <= end_s)
    word_hz, clip_hz = voiced_median(f0_hz[inside]), voiced_median(f0_hz)
    energy = math.log(_level(rms[inside]) / (_level(rms) + _EPSILON) + _EPSILON)
    pitch = math.log2((word_hz + _EPSILON) / (clip_hz + _EPSILON)) if word_hz and clip_hz else 0.0
    length = math.log((end_s - start_s) / duration_s + _EPSILON)
    return {
        "prominence": 0.5 * energy + 0.3 * pitch + 0.2 * length,
        "energy_score": energy,
        "f0_score": pitch,
        "duration_score": length,
        "window": {"start": min(starts_s), "end": max(ends_s), "matched_text": " ".join(texts)},
    }


def _level(rms: NDArray[np.floating]) -> float:
    return float(rms[rms > 0].mean()) if rms.any() else _EPSILON
