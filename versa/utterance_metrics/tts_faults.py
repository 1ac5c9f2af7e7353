"""Faults of text-to-speech, such as loops and skips, each with its time and its words.

The transcript is aligned with the text. A recognition error replaces words with others of about the
same length, so a difference is a fault only if it is much longer or shorter than the text's words.
Lengths are in letters, as `letter_count` gives them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, PositiveInt
from rapidfuzz.distance.Indel import normalized_similarity as _likeness

from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.models.asr.checked import CheckedRecognizer, CheckedTranscript, speech_within
from versa.models.asr.faster_whisper import (
    ComputeType,
    faster_whisper_model,
    faster_whisper_weights,
)
from versa.models.asr.forced_alignment import WhisperAligner
from versa.models.asr.recognizer import RATE
from versa.models.runtime import Precision
from versa.models.weights import uses_weights
from versa.notes import note
from versa.text.differences import FROM_TEXT, Difference, differences, share_from
from versa.text.language import language_code
from versa.text.length import letter_count
from versa.text.no_transcript import require_transcript
from versa.text.normalizers import Normalizer, choose_normalizer

FAULTS = ("loop", "skip", "cut_off", "extra", "prompt_leak", "stall")

# A recognition error seldom changes the length of a run of words by two syllables, or by half.
_MIN_LETTERS, _MAX_SHARE = 6, 0.6
# Stretches this long with so few letters in common are different words, not recognition errors.
_OTHER_LETTERS, _OTHER_SHARE = 30, 0.25
_UNTRANSCRIBED_S = 0.8


class Fault(NamedTuple):
    """One fault. `words` were lost or added; for a stall, they are the words around the pause."""

    fault: str
    start_s: float
    end_s: float
    words: str


@dataclass(frozen=True)
class FaultFinder:
    decoder: CheckedRecognizer
    aligner: WhisperAligner
    max_pause_s: float


@uses_weights(faster_whisper_weights)
def tts_faults_setup(
    model_tag: str = "default",
    beam_size: PositiveInt = 5,
    compute_type: ComputeType = "float32",
    max_pause_s: PositiveFloat = 1.5,
    use_gpu: bool = False,
    cache_dir: str | None = None,
    precision: Precision = "exact",
) -> FaultFinder:
    """Choose the recogniser. If `fwhisper_wer` has the same settings, both share one transcript.

    Args:
        model_tag: A Whisper, as for `fwhisper_wer`.
        beam_size: Width of the beam search.
        compute_type: CTranslate2's precision, such as `float32`, `float16` or `int8`.
        max_pause_s: A longer pause between two stretches of speech is a stall.
        cache_dir: Where the model is downloaded and converted, instead of the usual caches.
    """
    whisper = faster_whisper_model(
        model_tag, use_gpu, beam_size, compute_type, cache_dir, precision
    )
    return FaultFinder(CheckedRecognizer(whisper), WhisperAligner(whisper), max_pause_s)


def tts_faults_metric(
    model: FaultFinder,
    pred_x: ArrayLike,
    fs: int,
    ref_text: str,
    prompt_text: str | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    """`tts_fault_NAME`: 1 if the clip has that fault, else 0. NAME is `any` or one of `FAULTS`.

    `tts_fault_spans` gives each fault's time and words.

    Args:
        prompt_text: What the voice prompt says. Without it `tts_fault_prompt_leak` is None, and
            leaked words count as extra.

    Raises:
        CannotScore: The text has no words, or is a placeholder such as `<not-available>`.
    """
    require_transcript(ref_text)
    clip = Clip.of(pred_x, fs, "the prediction")
    heard = model.decoder.one((clip, language_code(language)))
    normalize = choose_normalizer("auto", language, ref_text, heard["language"])
    expected, said = normalize.word_pair(ref_text, heard["text"])
    if not expected:
        raise CannotScore("the text has no words", code="empty_text", side="text")
    for remark in heard["notes"]:
        note(remark)
    prompt = normalize(prompt_text or "")
    times = _word_times(model.aligner, clip, heard, said, normalize)
    attempt = _Attempt(expected, said, times, heard, prompt, "" if normalize.unspaced else " ")
    found = differences(expected, said)
    # Unrelated sentences share small words, which would split them into many small differences.
    if _are_other_words("".join(expected), "".join(said)):
        found = [Difference(slice(0, len(expected)), slice(0, len(said)))]
    faults = [fault for each in found for fault in attempt.faults_in(each)]
    faults += attempt.untranscribed(faults)
    faults += attempt.stalls(model.max_pause_s)
    flags: dict[str, int | None] = {
        name: int(any(f.fault == name for f in faults)) for name in FAULTS
    }
    flags |= {"any": int(bool(faults))} | ({} if prompt else {"prompt_leak": None})
    spans = (f._replace(start_s=round(f.start_s, 2), end_s=round(f.end_s, 2)) for f in faults)
    return {
        **{f"tts_fault_{name}": flag for name, flag in flags.items()},
        "tts_fault_spans": [span._asdict() for span in sorted(spans, key=lambda f: f.start_s)],
        "tts_fault_hyp_text": attempt.separator.join(said),
    }


def _word_times(
    aligner: WhisperAligner,
    clip: Clip,
    heard: CheckedTranscript,
    said: list[str],
    normalize: Normalizer,
) -> np.ndarray:
    """The start and end time of each transcribed word, in seconds."""
    samples, marks_s = clip.at(RATE), []
    letters: list[int] = []
    for start_s, end_s, text in heard["passages"]:
        if not (words := normalize.word_pair(text, "")[0]):
            continue
        piece = Clip(samples[round(start_s * RATE) : round(end_s * RATE)], RATE)
        spans = aligner.one((piece, words, heard["language"] or "en"))
        edges_s = np.linspace(0, end_s - start_s, len(words) + 1)
        marks_s += [np.add(span or edges_s[at : at + 2], start_s) for at, span in enumerate(spans)]
        letters += map(len, words)
    if not (said and marks_s):
        return np.zeros((len(said), 2))
    # The normaliser may have reworded numbers, so times are interpolated by letter position.
    timed, wanted = (np.cumsum([0, *each]) / sum(each) for each in (letters, [*map(len, said)]))
    places = np.column_stack([timed[:-1] + 1e-9, timed[1:] - 1e-9]).ravel()
    wanted_places = np.column_stack([wanted[:-1] + 1e-9, wanted[1:] - 1e-9])
    return np.interp(wanted_places, places, np.ravel(marks_s))


@dataclass(frozen=True)
class _Attempt:
    """The words that were asked for, and those that were said, with their `times`."""

    expected: list[str]
    said: list[str]
    times: np.ndarray
    heard: CheckedTranscript
    prompt: str
    separator: str

    def faults_in(self, difference: Difference) -> Iterator[Fault]:
        wanted = self.separator.join(self.expected[difference.expected])
        got = self.separator.join(self.said[difference.heard])
        lost, added, span = letter_count(wanted), letter_count(got), self._span(difference.heard)
        is_other = _are_other_words(wanted, got)
        is_last = difference.expected.stop == len(self.expected) and not is_other
        # A recogniser may get the last word wrong, but seldom omits it.
        stops_early = is_last and not added and (lost >= _MIN_LETTERS / 2 or not self.said)
        if is_other or stops_early or _is_much_longer(lost, added):
            # If the transcript resembles the text's last words, the fault is a skip, not a cut-off.
            ends_right = _likeness(got, wanted[-len(got) :]) > max(
                0.5, _likeness(got, wanted[: len(got)])
            )
            yield Fault("cut_off" if is_last and not ends_right else "skip", *span, wanted)
        if is_other or added > lost:
            source = self._source_of(got, difference)
            # If the audio repeats too, the repeated word is not a recognition error.
            is_proven = source == "loop" and self._repeats_in(*span) and added - lost >= 2
            if is_other or is_proven or _is_much_longer(added, lost):
                yield Fault(source, *span, got)

    def untranscribed(self, known: Sequence[Fault]) -> list[Fault]:
        """Faults for speech that no transcribed word accounts for, such as babble."""
        speech, letters = self.heard["speech"], np.array([*map(letter_count, self.said)])
        if not (speech and self.said):
            return []
        # Each word spans the speech up to the next word. The first also spans any speech before it.
        edges_s = [speech[0][0], *self.times[1:, 0], speech[-1][1]]
        spoken_s = np.array([speech_within(speech, *span) for span in pairwise(edges_s)])
        usual_s = letters * np.median(spoken_s / np.maximum(1, letters))
        found = []
        for at in np.flatnonzero(spoken_s > 1.5 * usual_s + _UNTRANSCRIBED_S):
            start_s, end_s = map(float, edges_s[at : at + 2])
            if not any(f.start_s - 0.5 < end_s and start_s < f.end_s + 0.5 for f in known):
                kind = "loop" if self._repeats_in(start_s, end_s) else "extra"
                found.append(Fault(kind, start_s, end_s, ""))
        return found

    def stalls(self, max_pause_s: float) -> Iterator[Fault]:
        for (_, start_s), (end_s, _) in pairwise(self.heard["speech"]):
            if end_s - start_s > max_pause_s:
                after = int(np.searchsorted(self.times.mean(axis=1), (start_s + end_s) / 2))
                yield Fault(
                    "stall", start_s, end_s, " … ".join(self.said[max(0, after - 1) : after + 1])
                )

    def _source_of(self, added: str, difference: Difference) -> str:
        reach = difference.heard.stop - difference.heard.start + 3
        nearby = self.expected[
            max(0, difference.expected.start - reach) : difference.expected.stop + reach
        ]
        from_text, from_prompt = (
            share_from(added, "".join(nearby)),
            share_from(added, self.prompt),
        )
        # A leak is usually the end of the prompt, said before the text, and may be misrecognised.
        # Similarity to the end of the text shows how much similarity to expect by chance.
        ends = (text[-len(added) :] for text in (self.prompt, self.separator.join(self.expected)))
        to_prompt, by_chance = (_likeness(added, end) for end in ends)
        is_opening = difference.expected.start <= 1 and from_text < FROM_TEXT
        if from_prompt > max(from_text, FROM_TEXT) or (is_opening and to_prompt > by_chance + 0.15):
            return "prompt_leak"
        is_loop = from_text >= FROM_TEXT or self._repeats_in(*self._span(difference.heard))
        return "loop" if is_loop else "extra"

    def _span(self, words: slice) -> tuple[float, float]:
        """The start and end time of these words. For an empty slice, the gap at that position."""
        if len(times := self.times[words]):
            return float(times[0, 0]), float(times[-1, 1])
        before, after = self.times[: words.start, 1], self.times[words.start :, 0]
        edges_s = [*before[-1:], *after[:1]] or [0.0]
        return float(min(edges_s)), float(max(edges_s))

    def _repeats_in(self, start_s: float, end_s: float) -> bool:
        return any(start_s - 0.4 <= at_s <= end_s + 0.4 for at_s in self.heard["repeats"])


def _are_other_words(wanted: str, got: str) -> bool:
    is_long = min(letter_count(wanted), letter_count(got)) >= _OTHER_LETTERS
    return is_long and share_from(got, wanted) < _OTHER_SHARE


def _is_much_longer(letters: int, other: int) -> bool:
    surplus = letters - other
    return surplus >= 2 * _MIN_LETTERS or (
        surplus >= _MIN_LETTERS and other <= _MAX_SHARE * letters
    )
