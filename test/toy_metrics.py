"""Cheap metrics for testing the engine, installed as a plugin by the `toys` fixture."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from versa import CannotScore, Field, Metric, Output, Ratio, WholeSet, note
from versa.errors import RunAborted
from versa.io.audio import Clip
from versa.models.base import AudioModel


def record(event):
    """Appends to a log that workers share, so that a test can count what was computed."""
    with Path(os.environ["TOY_LOG"]).open("a") as log:
        log.write(f"{event}\n")


def level(pred_x, fs, gain: float = 1.0, delay_s: float = 0.0):
    record("level")
    time.sleep(delay_s)
    return {"level": gain * np.abs(pred_x).max(), "level_fs": fs}


def gated(pred_x):
    """Waits for a file named `go`."""
    record(os.getpid())
    while not Path("go").exists():
        time.sleep(0.02)
    return {"gated": pred_x.max()}


def gap(pred_x, gt_x, fs):
    record("gap")
    pred_x *= 0
    return {"gap_samples": len(gt_x) - len(pred_x), "gap_fs": fs}


def letters(ref_text, weights: list[int] | None = None, image=None):
    if not ref_text:
        note("no letters")
    count = len(ref_text) * sum(weights or [1]) + (len(Path(image).read_bytes()) if image else 0)
    return {"vowel_share": None, "vowels": sum(c in "aeiou" for c in ref_text), "letters": count}


def fragile(pred_x, fate=None):
    print("noise on standard output")
    if fate == "segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fate == "killed once" and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if fate == "hang":
        time.sleep(600)
    if fate == "exit":
        raise SystemExit(3)
    if fate == "abort":
        raise RunAborted("the key was rejected")
    if fate == "raise":
        raise KeyError("surprise")
    if fate == "partial":
        raise CannotScore("half is missing", {"fragile": 1.0})
    return {"fragile": float("nan") if fate == "nan" else 1.0, "fragile_pid": os.getpid()}


@dataclass(frozen=True)
class Length(AudioModel):
    kind = "length"
    use_gpu: bool = False

    def load(self):
        record("load")

    def compute(self, inputs):
        assert self.network is None
        record(f"batch {[len(clip.samples) for clip in inputs]}")
        if any(len(clip.samples) == 13 for clip in inputs):
            os.kill(os.getpid(), signal.SIGSEGV)
        if sum(len(clip.samples) for clip in inputs) > 2500:
            raise RuntimeError("CUDA out of memory")
        if any(len(clip.samples) == 14 for clip in inputs):
            raise CannotScore("unlucky length")
        return [len(clip.samples) for clip in inputs]


def length_setup(use_gpu=False):
    return Length(use_gpu)


def length(model, pred_x, fs):
    return {"length": model(pred_x, fs)}


def length_batch(model, pred_x, fs):
    return [(model, Clip.of(pred_x, fs))]


@dataclass(frozen=True)
class ResampledLength(AudioModel):
    kind = "resampled-length"

    def compute(self, inputs):
        record(f"batch of {len(inputs)}")
        return [len(clip.at(16000, self.resampler)) for clip in inputs]


def resampled_length_setup(use_gpu=False):
    return ResampledLength()


def resampled_length(model, pred_x, fs):
    return {"length": model(pred_x, fs)}


def doubled(level, bonus: float | None = None, suffix: str | None = None):
    return {"doubled": 2 * level + (bonus or 0) + len(suffix or "")}


def set_sizes(pred_set, gt_set):
    return {"size_gap": len(list(gt_set)) - len(list(pred_set))}


def toy(name, *outputs, **attributes):
    return Metric(
        name=name, summary=name, inference=f"toy_metrics:{name}", outputs=outputs, **attributes
    )


ENTRIES = [
    toy("level", Output("level", "higher"), Output("level_fs", reduction=None)),
    toy("gated", Output("gated")),
    toy("gap", Output("gap_samples"), Output("gap_fs", reduction=None)),
    toy(
        "letters",
        Output("vowel_share", reduction=Ratio(["vowels"], ["letters"])),
        Output("vowels", reduction=None),
        Output("letters", reduction=None),
        fields=[Field("image", "file")],
    ),
    toy("fragile", Output("fragile"), Output("fragile_pid", reduction=None), may_crash=True),
    toy(
        "length",
        Output("length"),
        setup="toy_metrics:length_setup",
        batch="toy_metrics:length_batch",
    ),
    toy(
        "resampled_length",
        Output("length"),
        setup="toy_metrics:resampled_length_setup",
        batch="toy_metrics:length_batch",
    ),
    toy("doubled", Output("doubled"), derived=True, fields=["level", "bonus"]),
    toy("set_sizes", Output("size_gap", reduction=WholeSet())),
    Metric(
        name="exotic",
        summary="Needs a package that is not installed",
        inference="toy_metrics:level",
        outputs=[Output("exotic")],
        extra="exotic",
        requires=["no_such_package"],
    ),
]
