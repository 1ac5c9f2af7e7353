"""The options that say how inputs are read."""

from collections.abc import Mapping
from dataclasses import dataclass

from versa.io.lists import IoMode


@dataclass(frozen=True)
class InputOptions:
    """The arguments of `versa.score` with the same names."""

    io: IoMode = "auto"
    fs: int | None = None
    fields: Mapping[str, str] | None = None
