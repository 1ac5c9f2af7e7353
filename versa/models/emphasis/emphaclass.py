"""EmphaClass (de Seyssel et al. 2024): a wav2vec 2.0 model that labels each 20 ms frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from versa.errors import ModelUnavailable
from versa.io.audio import Clip, require_duration
from versa.io.files import user_path
from versa.models.asr.word_times import Word
from versa.models.base import AudioModel
from versa.models.emphasis.detector import Detector, Scores, Span, shares_within
from versa.models.runtime import load_transformers_model, require_architecture
from versa.models.weights import HubWeights, Weights

_RATE = 16000
_FRAMES_PER_S = 50
_MIN_SAMPLES = 400
# The network attends over the whole clip at once, so the length is limited.
_MAX_DURATION_S = 180
_ADVICE = (
    "Unpack https://dl.fbaipublicfiles.com/speech_expressivity_evaluation/EmphAssess/EmphaClass/"
    "EmphaClass-en.tar.gz (3.6 GB, CC BY-NC) and name the folder with its config.json, or name no "
    "folder to use the built-in detector."
)


@dataclass(frozen=True)
class EmphaClass(AudioModel[list[list[float]]], Detector):
    """The EmphaClass detector. As in the original, torchaudio resamples, and nothing normalises."""

    kind: ClassVar[str] = "emphaclass"
    libraries = ("torch", "torchaudio", "transformers")
    resampler = "torchaudio"

    weights: Weights
    use_gpu: bool = False

    def load(self) -> Any:
        return load_transformers_model(
            "Wav2Vec2ForAudioFrameClassification", self.weights, self.use_gpu
        )

    def compute(self, inputs: Sequence[Clip]) -> list[list[list[float]]]:
        return [frame_spans(self._frame_labels(clip)) for clip in inputs]

    def spans(self, clip: Clip) -> list[Span]:
        return [(start_s, end_s) for start_s, end_s in self.one(clip)]

    def word_scores(self, clip: Clip, words: Sequence[Word], language: str | None) -> Scores:
        return shares_within(words, self.spans(clip)) if words else []

    def _frame_labels(self, clip: Clip) -> ArrayLike:
        require_duration(clip, "audio", _MIN_SAMPLES / _RATE, _MAX_DURATION_S)
        import torch

        samples = torch.tensor(clip.at(_RATE, self.resampler), dtype=torch.float32)
        return self.network(samples[None].to(self.network.device)).logits[0].argmax(-1).cpu()


def frame_spans(labels: ArrayLike) -> list[list[float]]:
    """The runs of emphasised frames, in seconds.

    >>> frame_spans([0, 1, 1, 0, 0, 1])
    [[0.02, 0.06], [0.1, 0.12]]
    """
    edges = np.flatnonzero(np.diff(np.asarray(labels), prepend=0, append=0))
    return (edges.reshape(-1, 2) / _FRAMES_PER_S).tolist()


def emphaclass(folder: str, use_gpu: bool = False) -> EmphaClass:
    return EmphaClass(emphaclass_weights(folder).fetch(), use_gpu)


def emphaclass_weights(folder: str) -> HubWeights:
    if not user_path(folder).is_dir():
        raise ModelUnavailable(f"the classifier's folder {folder} does not exist. {_ADVICE}")
    return HubWeights(folder, _ADVICE, inspect=_inspect)


def _inspect(weights: Weights) -> list[str]:
    config = weights.config()
    if not config:
        raise ModelUnavailable(f"{weights.path} has no config.json. {_ADVICE}")
    require_architecture(weights, "ForAudioFrameClassification", "a frame classifier")
    if (labels := len(config.get("id2label", "01"))) != 2:
        raise ModelUnavailable(f"{weights.name} has {labels} labels; EmphaClass has 2")
    return []
