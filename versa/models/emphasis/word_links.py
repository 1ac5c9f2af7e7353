"""Which words of two sentences correspond, by SimAlign (Jalili Sabet et al. 2020)."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from versa.errors import CannotScore
from versa.models.base import Model
from versa.models.runtime import (
    TRANSFORMERS_TEXT,
    device,
    load_transformers_part,
    quiet_transformers,
)
from versa.models.weights import HubWeights, Weights

LinkMethod = Literal["mwmf", "inter", "itermax"]
# By method, the sorted [source, target] positions of the linked words.
Links = dict[str, list[list[int]]]

MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"


@dataclass(frozen=True)
class WordLinks(Model[tuple[list[str], list[str]], Links]):
    """Two words are linked if any of their sub-words are, in the encoder's eighth layer."""

    kind: ClassVar[str] = "simalign"
    libraries = (*TRANSFORMERS_TEXT, "scipy", "simalign")
    version: ClassVar[int] = 2

    weights: Weights
    use_gpu: bool = False

    def load(self) -> Any:
        from simalign import SentenceAligner

        logging.getLogger("simalign.simalign").setLevel(logging.WARNING)
        load_transformers_part("AutoTokenizer", self.weights)  # SimAlign would accept an empty one.
        with quiet_transformers():
            aligner = SentenceAligner(
                str(self.weights.path), "bpe", matching_methods="mai", device=device(self.use_gpu)
            )
        aligner.get_max_weight_match = _best_matching
        return aligner

    def compute(self, inputs: Sequence[tuple[list[str], list[str]]]) -> list[Links]:
        return [self._links(_composed(source), _composed(target)) for source, target in inputs]

    def _links(self, source: list[str], target: list[str]) -> Links:
        loader = self.network.embed_loader
        limit = min(loader.tokenizer.model_max_length, 512) - 2
        for side, words in (("source", source), ("transcript", target)):
            count = sum(len(loader.tokenizer.tokenize(word)) for word in words)
            if not 0 < count <= limit:
                raise CannotScore(
                    f"the {side} has {count} sub-words; SimAlign takes 1 to {limit}",
                    code="too_long",
                    side="text",
                )
        links = self.network.get_word_aligns(source, target)
        return {method: [list(pair) for pair in pairs] for method, pairs in links.items()}


def word_links(model_tag: str = MULTILINGUAL_BERT, use_gpu: bool = False) -> WordLinks:
    return WordLinks(linker_weights(model_tag).fetch(), use_gpu)


def linker_weights(model_tag: str) -> HubWeights:
    advice = "Another multilingual encoder also serves, such as FacebookAI/xlm-roberta-base."
    return HubWeights(model_tag, advice, inspect=_inspect)


def _inspect(weights: Weights) -> list[str]:
    return ["tokenizer"]


def _composed(words: list[str]) -> list[str]:
    """The words in NFC. Cased BERT does not know decomposed accents, which macOS produces."""
    return [unicodedata.normalize("NFC", word) for word in words]


def _best_matching(similarity: NDArray[np.floating]) -> NDArray[np.floating]:
    """SimAlign's `mwmf` matching, done by SciPy: SimAlign takes minutes on a long sentence."""
    from scipy.optimize import linear_sum_assignment

    matching = np.zeros_like(similarity)
    matching[linear_sum_assignment(similarity, maximize=True)] = 1
    return matching
