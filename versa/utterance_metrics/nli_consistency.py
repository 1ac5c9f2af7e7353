"""Natural language inference (NLI): whether a summary supports the descriptions behind it.

The summary is the premise, and each description a hypothesis. A hypothesis is entailed, or
contradicted, if the model gives that label a probability of at least 0.5.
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
    """The shares of hypotheses entailed (`nli_entail_rate`) and contradicted (`nli_contra_rate`).

    `nli_consistency_score` is the first share minus the second, or 0 if that is negative.

    Args:
        truncate: If a text is too long for the model, score only its start.

    Raises:
        CannotScore: The premise or every hypothesis is empty, or the two together are too long.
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
        note(f"{reason}, and were truncated")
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
