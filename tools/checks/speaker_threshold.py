"""Find the cosine at which a speaker encoder errs equally often on same and different speakers.

    python -m tools.checks.speaker_threshold FOLDER [MODEL_TAG]

FOLDER holds `wav.scp` and `utt2spk`. Every pair of clips is a trial. Each clip is cut to its first
5 s, the length of SpeechEditBench's.
"""

import sys
from pathlib import Path

import numpy as np

from versa.io.lists import read_audio_list, read_transcripts
from versa.utterance_metrics.speaker import speaker_model_setup


def main(folder: str, model_tag: str = "resemblyzer") -> None:
    encoder = speaker_model_setup(model_tag)
    sources = read_audio_list(Path(folder, "wav.scp"), "auto")
    speaker_of = read_transcripts(Path(folder, "utt2spk"))
    clips = (source.read() for source in sources.values())
    embeddings = np.array([encoder(clip.samples[: 5 * clip.rate], clip.rate) for clip in clips])
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    speakers = np.array([speaker_of[key] for key in sources])
    first, second = np.triu_indices(len(speakers), 1)
    cosines = (embeddings[first] * embeddings[second]).sum(axis=1)
    same = speakers[first] == speakers[second]
    thresholds = np.arange(100) / 100
    missed = (cosines[same, None] < thresholds).mean(axis=0)
    accepted = (cosines[~same, None] >= thresholds).mean(axis=0)
    print(f"{len(set(speakers))} speakers, {same.sum()} same and {(~same).sum()} different pairs")
    for at in (np.abs(missed - accepted).argmin(), 50):
        print(
            f"threshold {thresholds[at]:.2f}: rejects {missed[at]:.1%} of the same, "
            f"accepts {accepted[at]:.1%} of the different"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
