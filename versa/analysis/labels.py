"""The labels under which tables print metric keys."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from versa.analysis.matching import Measure


class Label(TypedDict):
    """A metric's label in tables. `about` says in a line what the metric measures."""

    label: str
    unit: str | None
    digits: int | None
    about: str


def labels_of(measures: Sequence[Measure]) -> dict[str, Label]:
    """Each key's label. If two keys share a label, such as WER, the key is added to it."""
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
