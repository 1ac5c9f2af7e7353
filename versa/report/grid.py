"""A table of plain texts, which the terminal, Markdown, LaTeX and the pages each set their way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    """`detail` is smaller print, such as an interval. `mark` is `better`, `worse` or `best`."""

    text: str
    detail: str = ""
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class Grid:
    """The first column names the rows.

    Attributes:
        kind: The page's class for it.
        caption: How to read it.
    """

    kind: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
