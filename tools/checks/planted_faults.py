"""Plant each fault of `tts_faults` in clean speech, and count how many are found and named.

    pip install piper-tts && python -m tools.checks.planted_faults ../shared/data

Words are timed by forced alignment of the known text, and each fault is spliced in at their edges.
No copy in a loop is exact: its pace, pitch and level differ and noise is added. For Piper, the
looped text is synthesised instead, so that each copy is a rendition of its own.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr

import versa
from versa.engine.plan import Settings
from versa.io.audio import Clip
from versa.io.cache import use_cache
from versa.io.lists import read_audio_list, read_transcripts
from versa.models.asr.ctc import CtcRecognizer, ctc_weights
from versa.models.asr.faster_whisper import faster_whisper_model
from versa.models.asr.forced_alignment import CtcAligner, WhisperAligner
from versa.models.asr.word_times import DEFAULT_ALIGNERS, ONSET_LAG_S, split_words
from versa.utterance_metrics.tts_faults import FAULTS

RATE = 16000
WHISPER = "openai/whisper-base"
MIN_WORDS = 7
VOICES = ("ljspeech", "john", "cori")


class Utterance(NamedTuple):
    """`edges` has the sample at which each word starts, and then the end of the last."""

    key: str
    text: str
    samples: np.ndarray
    words: list[str]
    edges: list[int]
    voice: str | None = None

    def piece(self, first: int, stop: int) -> np.ndarray:
        return self.samples[self.edges[first] : self.edges[stop]]

    def replaced(self, first: int, stop: int, *pieces: np.ndarray) -> np.ndarray:
        before, after = self.samples[: self.edges[first]], self.samples[self.edges[stop] :]
        return np.concatenate([before, *pieces, after])


def timed(
    key: str, text: str, samples: np.ndarray, language: str, voice: str | None = None
) -> Utterance:
    words, lag_s = (
        split_words(text, language),
        ONSET_LAG_S["ctc" if language == "en" else "whisper"],
    )
    aligner: Any = WhisperAligner(faster_whisper_model(WHISPER))
    if language == "en":
        aligner = CtcAligner(CtcRecognizer(ctc_weights(DEFAULT_ALIGNERS["en"]).fetch()))
    spans = aligner.one((Clip(samples, RATE), words, language))
    words, spans = zip(
        *((word, span) for word, span in zip(words, spans, strict=True) if span), strict=True
    )
    edges_s = [*(start_s - lag_s for start_s, _ in spans), spans[-1][1] + 0.05]
    edges = np.clip(np.multiply(edges_s, RATE), 0, len(samples)).astype(int).tolist()
    return Utterance(key, text, samples, list(words), edges, voice)


def planted(
    fault: str, own: Utterance, other: Utterance, random: np.random.Generator
) -> np.ndarray:
    """`other` gives the prompt, and the extra words."""
    count = len(own.words)
    length = int(random.integers(2, 5))
    first = int(random.integers(1, count - length - 1))
    stop = first + length
    if fault == "loop":
        first, stop = (0, count) if random.random() < 0.2 else (first, stop)
        again = int(random.integers(1, 4))
        if own.voice:
            from tools.samples.piper_voices import speak

            return speak(
                own.voice,
                " ".join(own.words[:stop] + own.words[first:stop] * again + own.words[stop:]),
            )
        return own.replaced(
            stop, stop, *(varied(own.piece(first, stop), random) for _ in range(again))
        )
    if fault == "skip":
        return own.replaced(first, stop)
    if fault == "cut_off":
        end = random.uniform(own.edges[count // 2], own.edges[count - 2])
        return own.samples[: int(end)]
    if fault == "stall":
        return own.replaced(stop, stop, random.normal(0, 1e-4, int(random.uniform(2, 4) * RATE)))
    foreign = other.piece(max(0, len(other.words) - length - 1), len(other.words))
    place = 0 if fault == "prompt_leak" else int(random.choice([0, stop, count]))
    return own.replaced(place, place, foreign)


def varied(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    stretched = soxr.resample(samples, RATE, RATE * random.uniform(0.95, 1.05))
    noise = random.normal(0, stretched.std() * 10 ** (-25 / 20), len(stretched))
    return random.uniform(0.7, 1.1) * (stretched + noise)


def recorded(folder: Path, language: str) -> list[Utterance]:
    texts, clips = read_transcripts(folder / "text"), read_audio_list(folder / "wav.scp", "auto")
    return [timed(key, texts[key], clips[key].read().at(RATE), language) for key in clips]


def synthesised(folder: Path, count: int) -> list[Utterance]:
    from tools.samples.piper_voices import speak

    texts = [text.capitalize() + "." for text in read_transcripts(folder / "text").values()]
    voices = [VOICES[len(VOICES) * at // count] for at in range(count)]
    pairs = enumerate(zip(voices, texts[:: len(texts) // count], strict=False))
    return [
        timed(f"piper{at}", text, speak(voice, text), "en", voice) for at, (voice, text) in pairs
    ]


def records(utterances: list[Utterance], faults_a_clip: int, seed: int) -> Iterator[dict[str, Any]]:
    """Each clip untouched, and those that are long enough with faults, taken in turn."""
    random, turn = np.random.default_rng(seed), seed
    for at, own in enumerate(utterances):
        # Neighbours mostly share a speaker. The extra words are not the prompt's.
        prompt, stranger = utterances[at - 1], utterances[at - 2]
        common = {"text": own.text, "prompt_text": prompt.text}
        yield {"key": own.key, "pred": (own.samples, RATE), "planted": "none", **common}
        for _ in range(faults_a_clip if len(own.words) >= MIN_WORDS else 0):
            fault = FAULTS[(turn := turn + 1) % len(FAULTS)]
            samples = planted(fault, own, prompt if fault == "prompt_leak" else stranger, random)
            yield {"key": f"{own.key}-{fault}", "pred": (samples, RATE), "planted": fault, **common}


def report(name: str, rows: list[dict[str, Any]]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        fault = row["input"]["planted"]
        for group in ("untouched",) if fault == "none" else (fault, "all faults"):
            named = row.get(f"tts_fault_{fault}") or 0
            counts[group].update(clips=1, flagged=row["tts_fault_any"] or 0, named=named)
    print(f"\n{name}\n{'':12} clips flagged  named")
    for group in (*FAULTS, "all faults", "untouched"):
        clips, flagged, named = (counts[group][key] for key in ("clips", "flagged", "named"))
        print(f"{group:12} {clips:5} {flagged / max(1, clips):7.0%} {named / max(1, clips):6.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds librispeech-other and aishell-zh")
    parser.add_argument("--sets", nargs="+", default=["librispeech-other", "piper", "aishell-zh"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=Path, help="a folder for the result files")
    arguments = parser.parse_args()
    for name in arguments.sets:
        language, faults_a_clip = ("zh", 4) if name == "aishell-zh" else ("en", 2)
        with use_cache(Settings().open_cache()):
            if name == "piper":
                utterances = synthesised(arguments.data / "librispeech-other", 30)
            else:
                utterances = recorded(arguments.data / name, language)
        rows, _ = versa.score(
            [{"name": "tts_faults", "model_tag": WHISPER}],
            manifest=list(records(utterances, faults_a_clip, arguments.seed)),
            language=language,
            output_file=arguments.rows and arguments.rows / f"{name}.jsonl",
        )
        report(name, rows)


if __name__ == "__main__":
    main()
