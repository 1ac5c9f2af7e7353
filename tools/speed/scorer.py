"""What a `Scorer` adds to its metric's own time, and its memory over many calls.

OMP_NUM_THREADS=1 python -m tools.speed.scorer
"""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import psutil
import torch

import versa

RATE, CLIPS = 16000, 16
CALLS = 10_000


def error(pred_x: Any, gt_x: Any) -> float:
    return abs(pred_x[:100] - gt_x[:100]).max()


def ms_a_clip(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started) / CLIPS


def overhead(entry: Any, function: Callable[..., Any], seconds: int) -> str:
    """Medians of 15 batches. Each is new, since a metric's models remember their inputs."""
    scorer, times = versa.Scorer([entry], fs=RATE), []
    lengths = [seconds * RATE - n for n in range(CLIPS)]

    def loop(pred: Any, gt: Any) -> None:
        for one, other, length in zip(pred, gt, lengths, strict=True):
            function(one[:length].numpy(), other[:length].numpy())

    for _ in range(15):
        gt = 0.1 * torch.randn(CLIPS, seconds * RATE)
        pred = gt + 0.01 * torch.randn_like(gt)
        times.append((ms_a_clip(scorer, pred, gt, None, lengths), ms_a_clip(loop, pred, gt)))
    ours, alone = map(median, zip(*times, strict=True))
    name = getattr(entry, "__name__", entry)
    return f"| {name} | {seconds} s | {alone:.2f} | {ours:.2f} | {ours - alone:.2f} |"


def main() -> None:
    print("| Metric | Clips | Alone, ms a clip | In a Scorer | Added |\n" + "|---" * 5 + "|")
    for seconds in (4, 10):
        print(overhead(error, error, seconds))
        print(overhead("stoi", lambda pred, gt: versa.stoi_metric(pred, gt, RATE), seconds))
    scorer, process = versa.Scorer([error], fs=RATE), psutil.Process()
    for call in range(1, CALLS + 1):
        scorer(torch.rand(2, RATE), torch.rand(2, RATE))
        if call in (CALLS // 10, CALLS):
            print(f"{process.memory_info().rss / 1e6:.1f} MB after {call:,} calls of two pairs")


if __name__ == "__main__":
    main()
