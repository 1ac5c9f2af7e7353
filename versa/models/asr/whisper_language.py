"""Whisper's belief about the language that is spoken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from versa.errors import ModelUnavailable
from versa.io.audio import Clip, unfit
from versa.models.asr.recognizer import RATE, Piece, sounding_pieces
from versa.models.asr.whisper import TransformersWhisper, whisper_weights
from versa.models.base import AudioModel
from versa.models.runtime import TRANSFORMERS_AUDIO
from versa.models.weights import Weights

# The English-only models have one token fewer.
_MULTILINGUAL_VOCABULARY = 51865


@dataclass(frozen=True)
class WhisperLanguage(AudioModel[dict[str, float]]):
    """Each language's probability. Past 30 s, the length-weighted mean over the pieces."""

    kind: ClassVar[str] = "whisper-language"
    libraries = TRANSFORMERS_AUDIO

    weights: Weights
    use_gpu: bool = False

    def compute(self, inputs: Sequence[Clip]) -> list[dict[str, float]]:
        return [self._of_clip(clip) for clip in inputs]

    def _of_clip(self, clip: Clip) -> dict[str, float]:
        pieces = [piece for _, piece in sounding_pieces(clip)]
        if not pieces:
            raise unfit("silent", "prediction", f"no sound is left at the model's {RATE} Hz")
        model, _ = TransformersWhisper(self.weights, self.use_gpu).network
        tokens = model.generation_config.lang_to_id
        mean = np.average(
            [self._of_piece(piece, list(tokens.values())) for piece in pieces],
            axis=0,
            weights=[len(piece) for piece in pieces],
        )
        return {token.strip("<|>"): p for token, p in zip(tokens, mean.tolist(), strict=True)}

    def _of_piece(self, piece: Piece, token_ids: list[int]) -> NDArray[np.float64]:
        import torch

        model, extractor = TransformersWhisper(self.weights, self.use_gpu).network
        features = extractor(piece, sampling_rate=RATE, return_tensors="pt").input_features
        start = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        logits = model(features.to(model.device), decoder_input_ids=start, use_cache=False).logits
        return logits[0, -1, token_ids].double().softmax(dim=0).cpu().numpy()


def whisper_language(model_tag: str, cache_dir: str | None, use_gpu: bool) -> WhisperLanguage:
    weights = whisper_weights(model_tag, cache_dir)
    if weights.config().get("vocab_size", 0) < _MULTILINGUAL_VOCABULARY:
        raise ModelUnavailable(f"{weights.name} knows only English; choose a multilingual Whisper")
    return WhisperLanguage(weights, use_gpu)
