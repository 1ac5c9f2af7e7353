"""Published scores that `versa models check` compares with. answers.yaml holds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from versa.models.weights.sources import ModelSource


@dataclass(frozen=True, kw_only=True, eq=False)
class Answer:
    """What one recipe entry must give for one item.

    Attributes:
        model: The source that it tests, or the package of a metric that has no weights.
        item: A manifest's record, in which each public file is given as its source.
        values: By output key. `key.0.1` is an element of a nested list.
    """

    model: str
    entry: Mapping[str, Any]
    item: Mapping[str, str | ModelSource]
    values: Mapping[str, float]
    origin: str
    tolerance: float = 0.001


@cache
def known_answers() -> list[Answer]:
    table = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    inputs = {name: ModelSource(name=name, **facts) for name, facts in table["inputs"].items()}
    return [
        Answer(**row | {"item": {name: inputs.get(v, v) for name, v in row["item"].items()}})
        for row in table["answers"]
    ]


def answers_for(model: str) -> list[Answer]:
    return [answer for answer in known_answers() if answer.model == model]


def model_called(name: str) -> str | None:
    """The model that has the same name as a user's file or folder, if it has a published answer."""
    models = (answer.model for answer in known_answers())
    return next((model for model in models if name in (model, model.rpartition("/")[2])), None)
