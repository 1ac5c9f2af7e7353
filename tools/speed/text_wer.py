"""Time `text_wer` on 100,000 sentences against jiwer alone, with the same normaliser.

    python -m tools.speed.text_wer ../shared/data/librispeech-other/text

Sentences are drawn from the file's words, and one word in ten is changed. Each side is a fresh
process that reads the two files; versa's also writes its rows, and intervals for WER and CER.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from versa.io.lists import read_transcripts

JIWER = """
import sys, jiwer
from versa.text.normalizers import choose_normalizer
normalize = choose_normalizer(sys.argv[1], "en", "")
sides = [[line.partition(" ")[2] for line in open(name)] for name in ("text", "hyp")]
references, hypotheses = map(list, zip(*map(normalize.pair, *sides)))
print(jiwer.wer(references, hypotheses), jiwer.cer(references, hypotheses))
"""


def write_sentences(folder: Path, words: list[str], count: int) -> None:
    draw = random.Random(0)
    with (folder / "text").open("w") as text, (folder / "hyp").open("w") as hyp:
        for key in range(count):
            said = draw.choices(words, k=draw.randint(5, 30))
            slips = (draw.choices(words, k=draw.choice([0, 1, 1, 2])) for _ in said)
            heard = (" ".join(next(slips)) if draw.random() < 0.1 else word for word in said)
            print(key, *said, file=text)
            print(key, *heard, file=hyp)


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """Elapsed seconds and CPU-seconds."""
    started, used = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started, sum(psutil.Process().cpu_times()[2:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--cleaners", nargs="+", default=["auto", "whisper_basic", "none"])
    arguments = parser.parse_args()
    words = " ".join(read_transcripts(arguments.transcripts).values()).split()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sentences(folder, words, arguments.count)
        for cleaner in arguments.cleaners:
            (folder / "recipe.yaml").write_text(f"[{{name: text_wer, text_cleaner: {cleaner}}}]")
            flags = ["--score_config", "recipe.yaml", "--text", "text", "--hyp", "hyp"]
            ours = measure(folder, "-m", "versa", "scorer", *flags, "--language", "en")
            theirs = measure(folder, "-c", JIWER, cleaner)
            print(
                f"{cleaner}: versa {ours[0]:.1f} s ({ours[1]:.1f} CPU-s), jiwer {theirs[0]:.1f} s "
                f"({theirs[1]:.1f} CPU-s), ratio {ours[0] / theirs[0]:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
