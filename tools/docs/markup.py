"""Markdown that GitHub and MkDocs render the same way."""

import re
from collections.abc import Iterable, Sequence


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def prose(text: str) -> str:
    """Escape text that was written for a terminal. Backticks stay markup."""
    parts = re.split("(`[^`]*`)", " ".join(text.split()))
    parts[::2] = (re.sub(r"([*\[\]|])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2])
    return "".join(parts)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows. A column that no row fills is left out."""
    columns = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    lines = zip(*([head, "---", *cells] for head, *cells in columns), strict=True)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
