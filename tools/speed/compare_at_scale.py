"""Measure `versa compare` on ten made-up systems of 10,000 items and 20 metrics.

    OMP_NUM_THREADS=1 python -m tools.speed.compare_at_scale FOLDER

It then tests all pairs of twenty systems of 5,000 items, on ten metrics.
Every system fails on other items, which is the costly case. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from versa.results.rows import Row
from versa.results.summary import new_summary
from versa.results.tally import Tally
from versa.results.writer import write_results
from versa.stats.reductions import Mean, Ratio

SYSTEMS, ITEMS = 10, 10_000
CLIPS = sorted((Path(__file__).resolve().parents[2] / "egs" / "sample" / "gt").iterdir())
MEANS = [f"score{number}" for number in range(18)]
RATES = ["fwhisper_wer", "fwhisper_cer"]


def write_system(folder: Path, number: int, items: int = ITEMS, means: list[str] = MEANS) -> None:
    """As versa's file, and as the public toolkit's: no inputs, errors or summary."""
    generator = np.random.default_rng(number)
    tallies = {key: Tally(key, "higher", Mean(key), {"metric": key}) for key in means}
    for key in RATES:
        delete, insert, replace, equal = (
            f"{key}_{edit}" for edit in ("delete", "insert", "replace", "equal")
        )
        pooled = Ratio((delete, insert, replace), (delete, replace, equal))
        tallies[key] = Tally(key, "lower", pooled, {"metric": key})
    entries = {key: tally.entry() for key, tally in tallies.items()}
    ours, theirs = (folder / f"{form}{number}.jsonl" for form in ("versa", "toolkit"))
    rows = []
    with theirs.open("w") as bare:
        for item in range(items):
            row: dict[str, Any] = {"key": f"utterance-{item:05d}"}
            row |= zip(means, generator.normal(3 + number / 200, 0.5, len(means)), strict=True)
            for key in RATES:
                errors = int(generator.binomial(20, 0.1))
                row |= {f"{key}_delete": 0, f"{key}_insert": 0}
                row |= {f"{key}_replace": errors, f"{key}_equal": 20 - errors}
            failed = {key: "silent prediction" for key in means if generator.random() < 0.002}
            bare.write(Row({key: row[key] for key in row if key not in failed}).line())
            clip = str(CLIPS[item % len(CLIPS)])
            given = {"pred": clip, "gt": clip, "text": "twenty words " * 10, "speaker": item % 100}
            rows.append(Row(row | dict.fromkeys(failed) | {"input": given, "errors": failed}))
    write_results(ours, rows, new_summary(items, [], entries))


def measure(title: str, *arguments: object) -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "versa.bin.compare", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.0f} CPU-seconds, "
        f"{time.perf_counter() - started:.0f} s elapsed, {peak_mb:.0f} MB at the peak",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(SYSTEMS):
        write_system(folder, number)
    ours, theirs = (sorted(folder.glob(f"{form}?.jsonl")) for form in ("versa", "toolkit"))
    measure("versa's files", *ours)
    measure("the public toolkit's files", *theirs)
    measure("with --html", *ours, "--html", folder / "page.html")
    print(f"The page has {(folder / 'page.html').stat().st_size / 1e6:.1f} MB")
    for number in range(20):
        write_system(folder, number, 5000, MEANS[:8])
    measure("all pairs", *folder.glob("versa*.jsonl"), "--all_pairs")


if __name__ == "__main__":
    main()
