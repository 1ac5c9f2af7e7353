"""Edits whose truth is known, and a writer of benchmarks in SpeechEditBench's layout."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy.signal import fftconvolve

RATE = 16000

Anchor = dict[str, Any]


@dataclass(frozen=True)
class Example:
    """A source, and its truly edited `oracle`. Several anchors make it compositional.

    Attributes:
        reference: The target voice, or the clean speech, if an anchor needs one.
    """

    name: str
    transcript: str
    source: np.ndarray
    oracle: np.ndarray
    anchors: list[Anchor]
    reference: np.ndarray | None = None
    language: str = "en"

    @property
    def task(self) -> str:
        return f"{self.anchors[0]['type'] if len(self.anchors) == 1 else 'compositional'}_editing"


def write_benchmark(
    root: Path, examples: Iterable[Example], suffix: str, systems: Iterable[str], **encoding: Any
) -> None:
    """`data/`, and in `outputs/` any of the systems `oracle` and `copy`."""

    def save(place: str, samples: np.ndarray) -> str:
        (root / place).parent.mkdir(parents=True, exist_ok=True)
        scaled = samples / max(1, np.abs(samples).max() / 0.99)
        soundfile.write(root / f"{place}{suffix}", scaled, RATE, **encoding)
        return f"{place}{suffix}"

    lines: dict[str, str] = {}
    for example in examples:
        task, name = example.task, example.name
        row: dict[str, Any] = {
            "sample_id": name,
            "task": task,
            "audio_path": save(f"data/{task}/audio/{name}", example.source),
            "transcript": example.transcript,
            "language": example.language,
        }
        anchors = [dict(anchor) for anchor in example.anchors]
        for anchor in anchors:
            key = "reference_wav" if anchor["type"] == "speaker" else "target_reference_path"
            if example.reference is not None and anchor["type"] in ("speaker", "acoustic"):
                anchor[key] = save(f"data/{task}/audio/{name}_reference", example.reference)
        if len(anchors) == 1:
            row["anchor"] = anchors[0]
        else:
            row["combo_type"] = "+".join(anchor["type"] for anchor in anchors)
            row["difficulty"] = "two_way" if len(anchors) == 2 else "three_way"
            row["components"] = [{"component_type": a["type"], "anchor": a} for a in anchors]
        for system in systems:
            audio = example.oracle if system == "oracle" else example.source
            save(f"outputs/{system}/{task}/{name}", audio)
        lines[task] = lines.get(task, "") + json.dumps(row, ensure_ascii=False) + "\n"
    for task, text in lines.items():
        (root / "data" / task / "samples.jsonl").write_text(text, encoding="utf-8")


def rewording(source: str, old: str | None, new: str | None, after: str | None = None) -> Anchor:
    """The anchor of a replacement, a deletion (no `new`) or an insertion (no `old`)."""
    edited = source.replace(old, new or "") if old else source.replace(str(after), f"{after} {new}")
    return {
        "type": "content",
        "edit_type": "insert" if not old else "replace" if new else "delete",
        "transcript_original": source,
        "transcript_target": " ".join(edited.split()),
        "edit_original": old,
        "edit_target": new,
        "insert_after": after,
    }


def prosody(kind: str, **fields: Any) -> Anchor:
    return {"type": "prosody", "prosody_type": kind, **fields}


def room(name: str, low_s: float, high_s: float) -> Anchor:
    place = {"env_type": "reverb", "env_subtype": name, "rt60_target_range": [low_s, high_s]}
    return {"type": "acoustic", "subtask": "env_transfer", **place}


ENHANCEMENT = {"type": "acoustic", "subtask": "enhancement", "degradation_type": "noisy"}


def resynthesized(samples: np.ndarray, length: float = 1.0, semitones: float = 0.0) -> np.ndarray:
    """Stretched and pitch-shifted by Praat's overlap-add."""
    import parselmouth
    from parselmouth.praat import call

    manipulation = call(parselmouth.Sound(samples, RATE), "To Manipulation", 0.01, 60, 500)
    pitch = call(manipulation, "Extract pitch tier")
    call(pitch, "Multiply frequencies", 0, 1000, 2 ** (semitones / 12))
    call([pitch, manipulation], "Replace pitch tier")
    duration = call(manipulation, "Extract duration tier")
    call(duration, "Add point", 0, length)
    call([duration, manipulation], "Replace duration tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0]


def word_span(samples: np.ndarray, language: str, first: str, last: str | None = None) -> slice:
    """From one word's start to another's end, as whisper-base places them."""
    from versa.io.audio import Clip
    from versa.utterance_metrics.prominence_gain import prominence_gain_setup

    timer = prominence_gain_setup("openai/whisper-base").timer
    words = timer.one((Clip.of(samples, RATE), language))["words"]
    by_text = {word["text"].lower().strip(".,?!"): word for word in words}
    start_s, end_s = by_text[first]["start_s"], by_text[last or first]["end_s"]
    assert start_s is not None and end_s is not None
    return slice(int(start_s * RATE), int(end_s * RATE))


def stressed(samples: np.ndarray, span: slice) -> np.ndarray:
    """The span 6 dB louder than the rest, two semitones higher and a fifth longer."""
    word = resynthesized(samples[span], 1.2, 2)
    return np.concatenate([samples[: span.start] / 2, word, samples[span.stop :] / 2])


def ideal_room(rt60_s: float) -> np.ndarray:
    """A direct sound, then noise that falls by 60 dB in `rt60_s`."""
    times_s = np.arange(int(1.5 * rt60_s * RATE)) / RATE
    tail = np.random.default_rng(0).normal(size=len(times_s)) * 10 ** (-3 * times_s / rt60_s)
    return np.concatenate([[np.linalg.norm(tail)], tail])


def reverberated(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    wet = fftconvolve(samples, response)[: len(samples) + RATE // 4]
    return wet * samples.std() / wet.std()


def with_noise(samples: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    noise = np.resize(noise, len(samples))
    return samples + noise * samples.std() / noise.std() * 10 ** (-snr_db / 20)
