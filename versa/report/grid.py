"""A table of plain text that can be rendered for the terminal, Markdown, LaTeX or HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    """One cell.

    Attributes:
        detail: Shown in smaller print, such as an interval.
        mark: Selects a colour or bold type: `better`, `worse`, `best`, `baseline` or `unscored`.
        superscript: Footnote signs that follow the text.
    """

    text: str
    detail: str = ""
    mark: str = ""
    superscript: str = ""

    def __str__(self) -> str:
        return f"{self.text}{self.superscript} {self.detail}".strip()


@dataclass(frozen=True)
class Grid:
    """A table whose first column names the rows.

    Attributes:
        kind: Its CSS class in a page.
        caption: Text under the table that explains it.
    """

    kind: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
