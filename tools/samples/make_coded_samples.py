"""Derive egs/sample/coded from egs/sample/gt: the same clips through Opus at a low bit rate.

    python -m tools.samples.make_coded_samples

Unlike egs/sample/pred they keep the reference's timing, as PESQ, STOI and SDR need.
"""

from pathlib import Path

import soundfile

SAMPLE_FOLDER = Path(__file__).resolve().parents[2] / "egs" / "sample"
# libsndfile maps 0 to 1 onto 256 to 6 kbit/s, so this is 11.
COMPRESSION_LEVEL = 0.98


def main() -> None:
    (SAMPLE_FOLDER / "coded").mkdir(exist_ok=True)
    for path in sorted((SAMPLE_FOLDER / "gt").glob("*.flac")):
        samples, rate = soundfile.read(path)
        coded = SAMPLE_FOLDER / "coded" / f"{path.stem}.ogg"
        soundfile.write(coded, samples, rate, subtype="OPUS", compression_level=COMPRESSION_LEVEL)


if __name__ == "__main__":
    main()
