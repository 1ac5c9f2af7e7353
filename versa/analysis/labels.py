"""How a paper names each metric key."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from versa.analysis.matching import Measure


class Label(TypedDict):
    """`about` says in a line what the metric measures."""

    label: str
    unit: str | None
    digits: int | None
    about: str


def labels_of(measures: Sequence[Measure]) -> dict[str, Label]:
    """Keys that would share a label, as two recognisers' WER would, keep their keys beside it."""
    counts = Counter(measure.output.label for measure in measures)
    return {
        each.key: Label(
            label=f"{label}, {each.key}" if label and counts[label] > 1 else label or each.key,
            unit=each.output.unit,
            digits=each.output.digits,
            about=each.metric.summary if each.metric else "",
        )
        for each, label in ((measure, measure.output.label) for measure in measures)
    }
