"""UTMOS22's strong learner: wav2vec 2.0, then an LSTM that scores each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from versa.errors import ModelUnavailable
from versa.io.audio import Clip, Samples
from versa.models.base import AudioModel
from versa.models.batching import BatchedOnGpu
from versa.models.fairseq_encoders import tensors_under, wav2vec2_base
from versa.models.padding import unpadded
from versa.models.piecewise import means_over_pieces
from versa.models.runtime import device, load_tensors, read_tensors
from versa.models.wav2vec2 import run_padded
from versa.models.weights import PinnedFile, Weights

RATE = 16000
CHECKPOINT = "utmos22_strong_step7459_v1.pt"


@dataclass(frozen=True)
class Utmos(BatchedOnGpu, AudioModel[float]):
    kind: ClassVar[str] = "utmos22-strong"
    version = 2
    libraries = ("torch", "torchaudio", "transformers")
    resampler = "torchaudio"

    weights: Weights
    use_gpu: bool = False

    def load(self) -> Any:
        import torch
        from torch import nn

        tensors = read_tensors(self.weights.path)
        if "judge_emb" not in tensors:
            raise ModelUnavailable(f"it holds no UTMOS head; expected SpeechMOS's {CHECKPOINT}")
        hidden, both_ways = tensors["projection.0.weight"].shape
        inputs = tensors["blstm.weight_ih_l0"].shape[1]
        lstm = nn.LSTM(inputs, both_ways // 2, batch_first=True, bidirectional=True)
        load_tensors(lstm, tensors_under("blstm.", tensors))
        projection = nn.Sequential(nn.Linear(both_ways, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        load_tensors(projection, tensors_under("projection.", tensors))
        # Embeddings of the listening test and of the mean listener, whose score is predicted.
        panel = torch.cat([tensors["domain_emb"], tensors["judge_emb"]], dim=1).float()
        parts = (wav2vec2_base(tensors_under("wav2vec2.", tensors)), panel, lstm, projection)
        return [part.to(device(self.use_gpu)).requires_grad_(False) for part in parts]

    def compute(self, inputs: Sequence[Clip]) -> list[float]:
        signals = (clip.at(RATE, self.resampler) for clip in inputs)
        return means_over_pieces(self, signals, RATE, self._scores)

    def _scores(self, pieces: list[Samples]) -> list[float]:
        import torch

        encoder, panel, lstm, projection = self.network
        output, counts = run_padded(encoder, pieces)
        frames = output.last_hidden_state
        rated = torch.cat([frames, panel.expand(*frames.shape[:2], -1)], dim=2)
        if len(set(counts)) == 1:
            states, _ = lstm(rated)
        else:
            rnn = torch.nn.utils.rnn
            packed = rnn.pack_sequence(unpadded(rated, counts), enforce_sorted=False)
            states, _ = rnn.pad_packed_sequence(lstm(packed)[0], batch_first=True)
        return [2 * row.mean().item() + 3 for row in unpadded(projection(states).cpu(), counts)]


def utmos_weights(model_path: str | None, cache_dir: str | None) -> PinnedFile:
    return PinnedFile(CHECKPOINT, model_path, cache_dir)


def utmos_model(model_path: str | None, cache_dir: str | None, use_gpu: bool) -> Utmos:
    return Utmos(utmos_weights(model_path, cache_dir).fetch(), use_gpu)
