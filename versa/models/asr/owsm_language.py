"""Spoken language identification with OWSM and OWSM-CTC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from versa.io.audio import Clip, Samples, unfit
from versa.models.asr.owsm import Owsm, is_ctc, language_span, languages_of, owsm_weights
from versa.models.asr.recognizer import RATE, sounding_pieces
from versa.models.base import AudioModel
from versa.models.espnet import ESPNET_LIBRARIES, EspnetWeights, espnet_class
from versa.models.piecewise import mean_over_pieces
from versa.models.runtime import device

# ISO 639's code for an undetermined language.
UNDETERMINED = "und"


@dataclass(frozen=True)
class OwsmLanguage(AudioModel[dict[str, float]]):
    """Each language's probability. A clip over 30 s gets the length-weighted mean of its pieces."""

    kind: ClassVar[str] = "owsm-language"
    libraries = ESPNET_LIBRARIES

    weights: EspnetWeights
    use_gpu: bool = False

    @property
    def gains_from_batches(self) -> bool:
        return False

    def compute(self, inputs: Sequence[Clip]) -> list[dict[str, float]]:
        return [self._of_clip(clip) for clip in inputs]

    def _of_clip(self, clip: Clip) -> dict[str, float]:
        pieces = [piece for _, piece in sounding_pieces(clip)]
        if not pieces:
            raise unfit("silent", "prediction", f"the clip is silent after resampling to {RATE} Hz")
        chances = [Owsm(self.weights, self.use_gpu).language_chances(piece) for piece in pieces]
        mean = np.average(chances, axis=0, weights=[len(piece) for piece in pieces])
        return dict(zip(languages_of(self.weights), mean.tolist(), strict=True))


@dataclass(frozen=True)
class OwsmCtcLanguage(OwsmLanguage):
    """The probabilities at the first token of the greedy transcript.

    If that token is no language, `und` takes its probability, and so comes first.
    """

    kind: ClassVar[str] = "owsm-ctc-language"

    def load(self) -> Any:
        build = espnet_class("s2t_inference_ctc", "Speech2TextGreedySearch")
        with self.weights.readable_config() as config:
            model = build(config, device=device(self.use_gpu)).s2t_model
        self.weights.load_into(model)
        return model

    def _of_clip(self, clip: Clip) -> dict[str, float]:
        *mean, other = mean_over_pieces(clip.at(RATE, self.resampler), RATE, self._of_piece)
        chances = dict(zip(languages_of(self.weights), mean, strict=True))
        return chances | ({UNDETERMINED: other} if other else {})

    def _of_piece(self, samples: Samples) -> NDArray[np.float64]:
        import torch

        model, where = self.network, device(self.use_gpu)
        inputs = {
            "speech": samples.astype(np.float32),
            "text_prev": np.array([model.na]),
            "prefix": np.array([model.token_list.index(token) for token in ("<nolang>", "<asr>")]),
        }
        batch = {name: torch.tensor(row[None], device=where) for name, row in inputs.items()}
        batch |= {
            f"{name}_lengths": torch.tensor([len(row)]).to(where) for name, row in inputs.items()
        }
        encoded, _ = model.encode(**batch)
        frames = model.ctc.softmax(encoded[0] if isinstance(encoded, tuple) else encoded)[0]
        first = frames[(frames.argmax(dim=1) != model.blank_id).int().argmax()].double().cpu()
        languages = first[language_span(self.weights)]
        undetermined = float(first.max()) if first.max() > languages.max() else 0.0
        return np.append(languages.numpy(), undetermined)


def owsm_language(model_tag: str, cache_dir: str | None, use_gpu: bool) -> OwsmLanguage:
    weights = owsm_weights(model_tag, cache_dir)
    return (OwsmCtcLanguage if is_ctc(weights) else OwsmLanguage)(weights, use_gpu)
