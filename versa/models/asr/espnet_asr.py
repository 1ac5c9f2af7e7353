"""ESPnet's speech recognisers, decoded with its default weights for CTC and the language model."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from versa.models.asr.recognizer import RATE, Piece, Recognizer, Transcript
from versa.models.espnet import (
    ESPNET_LIBRARIES,
    EspnetWeights,
    PackedWeights,
    espnet_class,
    espnet_weights,
    listed_files,
)
from versa.models.runtime import device

# ESPnet's encoders subsample, and raise an error on fewer than 15 frames of up to 20 ms.
MIN_SAMPLES = 16 * RATE // 50


@dataclass(frozen=True)
class EspnetRecognizer(Recognizer):
    kind: ClassVar[str] = "espnet-asr"
    libraries = ESPNET_LIBRARIES

    weights: EspnetWeights
    beam_size: int = 5
    language_model: EspnetWeights | None = None

    def load(self) -> Any:
        build, lm = espnet_class("asr_inference", "Speech2Text"), self.language_model
        with ExitStack() as configs:
            recognizer = build(
                asr_train_config=configs.enter_context(self.weights.readable_config()),
                lm_train_config=lm and configs.enter_context(lm.readable_config()),
                device=device(self.use_gpu),
                beam_size=self.beam_size,
            )
        self.weights.load_into(recognizer.asr_model)
        if lm:
            import torch

            # The beam search holds only the inner module of the saved language model.
            lm.load_into(torch.nn.ModuleDict({"lm": recognizer.beam_search.scorers["lm"]}))
        return recognizer

    def decode(self, piece: Piece, language: str | None) -> Transcript:
        best = best_hypothesis(self.network(at_least(piece, MIN_SAMPLES)))
        return {"text": best[0], "language": language}


def espnet_recognizer(
    refs: Sequence[PackedWeights], beam_size: int, use_gpu: bool
) -> EspnetRecognizer:
    """Build the recogniser from `refs`, the result of `recognizer_weights`."""
    weights = espnet_weights(refs[0])
    language_model = espnet_weights(refs[1]) if "lm_file" in listed_files(weights) else None
    return EspnetRecognizer(weights, use_gpu, beam_size, language_model)


def recognizer_weights(model_tag: str, advice: str, cache_dir: str | None) -> list[PackedWeights]:
    """The recogniser, and the language model that may be packed with it."""
    packed = partial(PackedWeights, model_tag, advice, cache_dir=cache_dir)
    return [
        packed(config_key="asr_train_config", checkpoint_key="asr_model_file"),
        packed(config_key="lm_train_config", checkpoint_key="lm_file", optional=True),
    ]


def best_hypothesis(results: Any) -> Any:
    """The best hypothesis, without the extra outputs that intermediate CTC layers add."""
    return (results[0] if isinstance(results, tuple) else results)[0]


def at_least(samples: Piece, length: int) -> Piece:
    return np.pad(samples, (0, max(0, length - len(samples))))
