"""Print the figures of docs/metric-notes.md: error rates, and speaker verification's EER.

python -m tools.checks.measure_accuracy ../shared/data
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np

import versa
from versa.io.lists import read_audio_list, read_transcripts
from versa.stats.distances import cosine

RECIPE = [{"name": "fwhisper_wer", "model_tag": "openai/whisper-base"}]


def print_error_rate(folder: Path, key: str, language: str, only: str = "") -> None:
    texts = read_transcripts(folder / "text")
    records = [
        {"key": name, "pred": source, "text": texts[name]}
        for name, source in read_audio_list(folder / "wav.scp").items()
        if only in name
    ]
    entry = versa.score(RECIPE, manifest=records, language=language).summary["metrics"][key]
    low, high = entry["ci95"]
    figures = f"{entry['value']:.1%} ({low:.1%} to {high:.1%}), {entry['scored']} clips"
    print(f"{folder.name} {language} {key}: {figures}")


def equal_error_rate(same: list[float], different: list[float]) -> tuple[float, float]:
    """The error rate where false rejections meet false acceptances, and the threshold there."""
    thresholds = np.sort([*same, *different])
    rejected = (np.array(same)[:, None] < thresholds).mean(axis=0)
    accepted = (np.array(different)[:, None] >= thresholds).mean(axis=0)
    at = np.argmin(np.abs(rejected - accepted))
    return (rejected[at] + accepted[at]) / 2, thresholds[at]


def print_speaker_verification(folder: Path) -> None:
    encoder = versa.speaker_model_setup("resemblyzer")
    speakers = read_transcripts(folder / "utt2spk")
    sources = read_audio_list(folder / "wav.scp")
    embeddings = {key: encoder.one(source.read()) for key, source in sources.items()}
    cosines: dict[bool, list[float]] = {True: [], False: []}
    for a, b in combinations(embeddings, 2):
        cosines[speakers[a] == speakers[b]].append(cosine(embeddings[a], embeddings[b]))
    rate, threshold = equal_error_rate(cosines[True], cosines[False])
    print(f"{folder.name} resemblyzer EER: {rate:.2%} at {threshold:.3f}")
    for label, values in (("same speaker", cosines[True]), ("different", cosines[False])):
        print(f"  {label}: mean {np.mean(values):.3f}, {len(values)} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_speaker_verification(data / "librispeech-other")
    print_error_rate(data / "librispeech-other", "fwhisper_wer", "en")
    print_error_rate(data / "aishell-zh", "fwhisper_cer", "zh")
    for language in ("es", "fr", "de"):
        print_error_rate(data / "fleurs-es-fr-de", "fwhisper_wer", language, only=f"-{language}-")


if __name__ == "__main__":
    main()
