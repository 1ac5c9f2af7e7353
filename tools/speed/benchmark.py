"""Time versa and a baseline in turn, check that their scores agree, and print a table.

    pip install fast_bss_eval pysptk pystoi pyworld requests
    python -m tools.speed.benchmark ../shared/data [five dnsmos wer sharing scale]

Every time is that of a whole command, start-up included. Run it on an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import soundfile

import versa
from versa.io.cache_size import MODEL_FOLDERS, default_cache_folder

BASELINES = Path(__file__).with_name("baselines.py")
WHISPER = {"model_tag": "openai/whisper-base", "language": "en"}
DNSMOS_KEYS = [f"dnsmos_{name}" for name in ("ovrl", "sig", "bak", "p808")]


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    output: Path

    def rows(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.read_text().splitlines()]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:,.0f} MB"


class Bench:
    def __init__(self, data: Path, scratch: Path, scorer_flags: Sequence[str]) -> None:
        self.data, self.scratch, self.scorer_flags = data, scratch, scorer_flags
        self.speech = data / "librispeech-other"
        self.runs = 0
        self.disagreements: list[str] = []

    def five(self) -> Iterator[str]:
        folder = self.data / "mushra-codecs"
        recipe = ["pesq", "stoi", "signal_metric", "mcd_f0", "dnsmos"]
        flags = ["--pred", folder / "wav.scp", "--gt", folder / "ref.scp"]
        plain, cold = self.baseline("five", folder), self.versa(recipe, *flags)
        keys = ["pesq", "stoi", "sdr", "mcd", "f0rmse", *DNSMOS_KEYS]
        yield line("Five metrics", plain, cold, self.largest_gap(plain, cold, keys, 0.001))
        warm = self.versa(recipe, *flags, "--cache_folder", f"{cold.output}.cache")
        yield line(
            "The same, warm cache against cold", cold, warm, self.largest_gap(cold, warm, keys, 0)
        )

    def dnsmos(self) -> Iterator[str]:
        plain = self.baseline("dnsmos", self.speech)
        for precision, tolerance in (("exact", 0.001), ("fast", 0.01)):
            ours = self.versa(
                ["dnsmos"], "--pred", self.speech / "wav.scp", "--precision", precision
            )
            agreement = self.largest_gap(plain, ours, DNSMOS_KEYS, tolerance)
            hours = (
                sum(soundfile.info(file).duration for file in self.speech.glob("audio/*")) / 3600
            )
            speed = f"{hours / ours.seconds * 60:.2f} h of audio a minute"
            yield line(f"DNSMOS, {precision}", plain, ours, f"{agreement}; {speed}")

    def wer(self) -> Iterator[str]:
        # Converts the model, which neither side should be timed on.
        recognizer = versa.fwhisper_wer_setup(WHISPER["model_tag"])
        assert recognizer.recognizer.network
        (folder,) = default_cache_folder().glob(
            f"{MODEL_FOLDERS}/{recognizer.recognizer.weights.revision}"
        )
        plain = self.baseline("wer", self.speech, folder)
        records = [
            {"key": row["key"], "cache_pred_text": row["transcript"]} for row in plain.rows()
        ]
        recipe = [{"name": "fwhisper_wer", "decoding": "plain", **WHISPER}]
        inputs = self.speech / "wav.scp", None, self.speech / "text"
        rows, summary = versa.score(recipe, *inputs, manifest=records, no_cache=True, num_workers=0)
        expected = summary["metrics"]["fwhisper_wer"]["value"]
        for precision, tolerance in (("exact", 0.001), ("fast", 0.01)):
            ours = self.versa(
                recipe, "--pred", inputs[0], "--text", inputs[2], "--precision", precision
            )
            wer = json.loads(Path(f"{ours.output}.summary.json").read_text())["metrics"][
                "fwhisper_wer"
            ]["value"]
            pairs = zip(rows, ours.rows(), strict=True)
            same = sum(a["fwhisper_hyp_text"] == b["fwhisper_hyp_text"] for a, b in pairs)
            agreement = (
                f"WER {wer:.2%} against {expected:.2%}; {same} of {len(rows)} transcripts equal"
            )
            if abs(wer - expected) > tolerance:
                self.disagreements.append(agreement)
            yield line(f"WER, {precision}", plain, ours, agreement)

    def sharing(self) -> Iterator[str]:
        # Each clip is its own reference, so all three need just one transcription of it.
        scp = self.speech / "wav.scp"
        flags = ["--pred", scp, "--gt", scp, "--text", self.speech / "text", "--precision", "fast"]
        recipe = [
            {"name": name, **WHISPER} for name in ("fwhisper_wer", "speaking_rate", "asr_match")
        ]
        alone, together = self.versa(recipe[:1], *flags), self.versa(recipe, *flags)
        agreement = self.largest_gap(alone, together, ["fwhisper_wer"], 0)
        yield line(
            "WER, speaking rate and ASR match against WER alone, fast", alone, together, agreement
        )

    def scale(self) -> Iterator[str]:
        generator = np.random.default_rng(0)
        files = [self.scratch / f"{index}.wav" for index in range(100_000)]
        for file in files:
            soundfile.write(file, generator.uniform(-0.5, 0.5, 1600), 16000)
        timings = []
        for count in (10_000, 100_000):
            scp = self.scratch / "scale.scp"
            scp.write_text("".join(f"{file.stem} {file}\n" for file in files[:count]))
            timings.append(self.versa(["clipping"], "--pred", scp))
        few, many = timings
        slower, larger = many.seconds / few.seconds, many.peak_mb / few.peak_mb
        growth = f"{slower:.1f} times the time, {larger:.2f} times the memory"
        yield f"| 100,000 items against 10,000 | {few} | {many} | | {growth} |"

    def baseline(self, name: str, folder: Path, *more: Path) -> Timing:
        output = self._new_output()
        return timed([BASELINES, name, folder, output, *more], output)

    def versa(self, recipe: list[Any], *flags: Any) -> Timing:
        output = self._new_output()
        Path(f"{output}.yaml").write_text(json.dumps(recipe))
        own = ["--score_config", f"{output}.yaml", "--cache_folder", f"{output}.cache"]
        command = ["-m", "versa.bin.scorer", *own, "--output_file", output, "--verbose", "0"]
        return timed([*command, *self.scorer_flags, *flags], output)

    def largest_gap(self, first: Timing, second: Timing, keys: list[str], tolerance: float) -> str:
        pairs = list(zip(first.rows(), second.rows(), strict=True))
        gap, key = max((abs(a[key] - b[key]), key) for a, b in pairs for key in keys)
        if not gap <= tolerance:
            self.disagreements.append(f"{key} differs by {gap}")
        return f"within {gap:.1g}" if gap else "equal"

    def _new_output(self) -> Path:
        self.runs += 1
        return self.scratch / f"run{self.runs}.jsonl"


def timed(arguments: list[Any], output: Path) -> Timing:
    """Wall time, and the peak of the resident memory summed over the command's processes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if process.wait(timeout=0.2):
                sys.exit(f"this failed: {arguments}")
            return Timing(time.perf_counter() - started, peak / 1e6, output)


def line(work: str, baseline: Timing, ours: Timing, agreement: str) -> str:
    return f"| {work} | {baseline} | {ours} | {baseline.seconds / ours.seconds:.2f} | {agreement} |"


def main() -> None:
    cases = ("five", "dnsmos", "wer", "sharing", "scale")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=cases, metavar="CASE")
    parser.add_argument("--use_gpu", action="store_true", help="for versa; baselines use the CPU")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}\n")
    print("| Work | Baseline | versa | Speed-up | Scores |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data.resolve(), Path(scratch), ["--use_gpu"] * arguments.use_gpu)
        for case in arguments.cases:
            for row in getattr(bench, case)():
                print(row, flush=True)
    if bench.disagreements:
        sys.exit(f"Scores disagree: {'; '.join(bench.disagreements)}")


if __name__ == "__main__":
    main()
