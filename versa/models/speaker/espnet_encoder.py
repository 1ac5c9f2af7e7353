"""ESPnet's speaker encoders, such as RawNet3."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from versa.errors import Refusal
from versa.io.audio import Samples
from versa.io.files import user_path
from versa.models.espnet import (
    ESPNET_LIBRARIES,
    EspnetWeights,
    PackedWeights,
    espnet_class,
    espnet_weights,
    trained_weights,
)
from versa.models.runtime import device
from versa.models.speaker.encoder import Embedding, SpeakerEncoder
from versa.models.weights import HubWeights, WeightsRef


@dataclass(frozen=True)
class EspnetEncoder(SpeakerEncoder):
    kind: ClassVar[str] = "espnet-speaker"
    libraries = ESPNET_LIBRARIES

    weights: EspnetWeights

    @property
    def gains_from_batches(self) -> bool:
        """ESPnet's interface takes one clip at a time."""
        return False

    def load(self) -> Any:
        build = espnet_class("spk_inference", "Speech2Embedding")
        with self.weights.readable_config() as config:
            encoder = build(train_config=config, device=device(self.use_gpu))
        self.weights.load_into(encoder.spk_model, unused=("loss.",))
        return encoder

    def embed(self, pieces: list[Samples]) -> list[Embedding]:
        return [self.network(piece.astype(np.float32))[0].cpu().numpy() for piece in pieces]


def espnet_encoder(
    ref: WeightsRef, config: str | None, advice: str, use_gpu: bool
) -> EspnetEncoder:
    """`ref` names a packed model or, with `config`, a checkpoint."""
    if isinstance(ref, PackedWeights):
        weights = espnet_weights(ref)
    else:
        weights = trained_weights(ref.tag, str(config), advice)
    # ESPnet packs other models, such as TTS, under the same keys.
    if "pooling" not in weights.settings:
        raise Refusal(f"{weights.name} is not one of ESPnet's speaker models. {advice}")
    return EspnetEncoder(weights, use_gpu)


def espnet_encoder_weights(
    model: str, config: str | None, advice: str, cache_dir: str | None
) -> HubWeights:
    if config is not None:
        return HubWeights(str(user_path(model).absolute()), advice)
    return PackedWeights(
        model, advice, cache_dir=cache_dir, config_key="train_config", checkpoint_key="model_file"
    )
