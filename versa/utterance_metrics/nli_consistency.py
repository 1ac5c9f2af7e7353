"""NLI consistency: whether a summary supports the descriptions that it was written from.

A hypothesis is entailed, or contradicted, if the model gives that label a probability of at least
a half. The score is the share entailed minus the share contradicted, and at least 0.
"""

from collections.abc import Sequence
from typing import Any

from versa.errors import CannotScore
from versa.models.classifiers.nli import NliClassifier, nli_weights
from versa.models.weights import uses_weights
from versa.notes import note

_MIN_PROBABILITY = 0.5


@uses_weights(nli_weights)
def nli_consistency_setup(
    model_tag: str = "default", cache_dir: str | None = None, use_gpu: bool = False
) -> NliClassifier:
    """Choose the NLI model. The order of its labels is read from its config.

    Args:
        model_tag: A Transformers NLI model's name or folder; `default` is
            `facebook/bart-large-mnli`.
        cache_dir: Where the model is downloaded, instead of the hub's cache.
    """
    return NliClassifier(nli_weights(model_tag, cache_dir).fetch(), use_gpu)


def nli_consistency_metric(
    model: NliClassifier, premise: str, hypotheses: list[str], truncate: bool = False
) -> dict[str, float]:
    """`nli_consistency_score`, `nli_entail_rate` and `nli_contra_rate`, each 0 to 1.

    Args:
        truncate: If a text is too long for the model, score only its start.

    Raises:
        CannotScore: The premise is empty, or every hypothesis is, or a pair is too long.
    """
    pairs = _pairs(premise, hypotheses)
    if not pairs:
        raise CannotScore(
            "no hypothesis" if premise.strip() else "empty premise", code="empty_text", side="text"
        )
    verdicts = model.many(pairs)
    if cut := sum(verdict["truncated"] for verdict in verdicts):
        reason = f"{cut} of {len(pairs)} pairs are longer than the model takes"
        if not truncate:
            raise CannotScore(reason, code="too_long", side="text")
        note(f"{reason}, and lost their end")
    entailed = sum(verdict["entailment"] >= _MIN_PROBABILITY for verdict in verdicts)
    contradicted = sum(verdict["contradiction"] >= _MIN_PROBABILITY for verdict in verdicts)
    return {
        "nli_consistency_score": max(0, entailed - contradicted) / len(pairs),
        "nli_entail_rate": entailed / len(pairs),
        "nli_contra_rate": contradicted / len(pairs),
    }


def nli_consistency_batch(model: NliClassifier, premise: str, hypotheses: list[str]) -> list[Any]:
    return [(model, pair) for pair in _pairs(premise, hypotheses)]


def _pairs(premise: str, hypotheses: Sequence[str]) -> list[tuple[str, str]]:
    if isinstance(hypotheses, str):
        raise TypeError("hypotheses must be a list of texts, not one text")
    pairs = ((premise.strip(), hypothesis.strip()) for hypothesis in hypotheses)
    return [pair for pair in pairs if all(pair)]
