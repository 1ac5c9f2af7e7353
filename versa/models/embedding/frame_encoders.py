"""Encoders that turn a clip into a sequence of embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from versa.dsp.framing import split_at_pauses
from versa.errors import ModelUnavailable, Refusal
from versa.io.audio import Clip
from versa.models.asr.whisper import TransformersWhisper
from versa.models.base import Model
from versa.models.embedding.clap import ClapAudio
from versa.models.piecewise import MAX_PIECE_S
from versa.models.runtime import TRANSFORMERS_AUDIO, load_transformers_model
from versa.models.weights import Weights

RATE = 16000
WAV2VEC2_FAMILY = (
    "data2vec-audio",
    "hubert",
    "unispeech",
    "unispeech-sat",
    "wav2vec2",
    "wav2vec2-conformer",
    "wavlm",
)

_RECEPTIVE_FIELD = 400
_WHISPER_HOP = 320
_CLAP_WINDOWS_PER_PASS = 16

Frames = NDArray[np.float32]


@dataclass(frozen=True)
class LayerEncoder(Model[Clip, Frames]):
    """One layer of a speech model, 50 frames a second. Layer 0 is the first layer's input."""

    max_piece_s: ClassVar[float]

    weights: Weights
    layer: int
    use_gpu: bool = False

    def frames(self, clip: Clip) -> Iterator[Frames]:
        """Piece by piece, so that neither memory nor a cache entry grows with the length."""
        samples = clip.at(RATE)
        for span in split_at_pauses(samples, RATE, self.max_piece_s):
            yield self.one(Clip(samples[span], RATE))


@dataclass(frozen=True)
class Wav2Vec2Layer(LayerEncoder):
    """With `normalize`, each piece is first brought to zero mean and unit variance."""

    kind: ClassVar[str] = "wav2vec2-layer"
    libraries = TRANSFORMERS_AUDIO
    max_piece_s: ClassVar[float] = MAX_PIECE_S

    normalize: bool = False

    def load(self) -> Any:
        model = load_transformers_model("AutoModel", self.weights, self.use_gpu)
        # One layer more than is read, so that the encoder's closing norm does not touch it.
        del model.encoder.layers[self.layer + 1 :]
        return model

    def compute(self, inputs: Sequence[Clip]) -> list[Frames]:
        import torch

        results = []
        for piece in inputs:
            samples = piece.samples
            if self.normalize:
                samples = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
            samples = np.pad(samples, (0, max(0, _RECEPTIVE_FIELD - len(samples))))
            audio = torch.tensor(samples[None], dtype=torch.float32, device=self.network.device)
            results.append(layer_outputs(self.network, audio)[self.layer][0].cpu().numpy())
        return results


@dataclass(frozen=True)
class WhisperLayer(LayerEncoder):
    """Without the frames that only cover the padding to 30 s."""

    kind: ClassVar[str] = "whisper-layer"
    libraries = TRANSFORMERS_AUDIO
    max_piece_s: ClassVar[float] = 30.0

    def compute(self, inputs: Sequence[Clip]) -> list[Frames]:
        model, extractor = TransformersWhisper(self.weights, self.use_gpu).network
        results = []
        for piece in inputs:
            features = extractor(piece.samples, sampling_rate=RATE, return_tensors="pt")
            states = layer_outputs(model.get_encoder(), features.input_features.to(model.device))
            heard = -(-len(piece.samples) // _WHISPER_HOP)
            results.append(states[self.layer][0, :heard].cpu().numpy())
        return results


@dataclass(frozen=True)
class ClapEverySecond(ClapAudio):
    """The windows on which published FAD rests: one from each second on, padded with zeros."""

    kind: ClassVar[str] = "clap-every-second"

    def frames(self, clip: Clip) -> Iterator[Frames]:
        yield self.one(clip)

    def compute(self, inputs: Sequence[Clip]) -> list[Frames]:
        return [np.concatenate(list(self._passes(clip))) for clip in inputs]

    def _passes(self, clip: Clip) -> Iterator[Frames]:
        extractor = self.network[1]
        rate, length = extractor.sampling_rate, extractor.nb_max_samples
        samples = clip.at(rate)
        windows = [samples[start : start + length] for start in range(0, len(samples), rate)]
        for at in range(0, len(windows), _CLAP_WINDOWS_PER_PASS):
            batch = windows[at : at + _CLAP_WINDOWS_PER_PASS]
            yield self._embed([np.pad(window, (0, length - len(window))) for window in batch])


FrameEncoder = LayerEncoder | ClapEverySecond


def layer_outputs(encoder: Any, inputs: Any) -> list[Any]:
    """The first layer's input, then each layer's output; the last is after the closing norm."""
    output = encoder(inputs, output_hidden_states=True)
    # Whether Transformers' own last entry has passed that norm depends on its version.
    return [*output.hidden_states[:-1], output.last_hidden_state]


def layer_count(weights: Weights) -> int:
    config = weights.config()
    count = config.get("encoder_layers", config.get("num_hidden_layers"))
    if count is None:
        raise ModelUnavailable(f"the config.json of {weights.name} gives no number of layers")
    return count


def checked_layer(weights: Weights, layer: int | None) -> int:
    """The layer's number; that of the last for None."""
    last = layer_count(weights)
    if layer is not None and not 0 <= layer <= last:
        raise Refusal(f"layer must be from 0 to {last} for {weights.name}, not {layer}")
    return last if layer is None else layer


def wants_normalized_audio(weights: Weights) -> bool:
    """What its feature extractor would do; Transformers' default is to normalise."""
    nested = weights.config("processor_config.json").get("feature_extractor")
    return (nested or weights.config("preprocessor_config.json")).get("do_normalize", True)
