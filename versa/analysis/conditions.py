"""Conditions on an item, such as `dnsmos_ovrl >= 3.2`. They are parsed, and never run as code."""

import operator
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from versa.errors import Refusal

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_SIGNS = "<>=!≤≥≠"
_CONDITION = re.compile(f"([^{_SIGNS}]+)([<>=!]=|[<>=≤≥≠])(.+)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d{1,300}\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_EXAMPLE = '"dnsmos_ovrl >= 3.2"'


@dataclass(frozen=True)
class Condition:
    """One parsed condition. `number` is None if the target is compared only as text."""

    name: str
    comparison: str
    target: str
    number: float | None

    @classmethod
    def parse(cls, written: str) -> "Condition":
        """Read `NAME COMPARISON VALUE`, or refuse it.

        >>> Condition.parse("fwhisper_wer<0.1")
        Condition(name='fwhisper_wer', comparison='<', target='0.1', number=0.1)
        """
        if not set(written) & set(_SIGNS):
            raise Refusal(
                f"the condition {written!r} has no comparison. Put all of it in quotes, as in "
                f"{_EXAMPLE}: a shell takes a bare > for a file to write, and may have made one."
            )
        found = _CONDITION.fullmatch(written.strip())
        name, sign, target = (part.strip() for part in found.groups()) if found else ("", "", "")
        is_quoted = re.fullmatch("\"[^\"]*\"|'[^']*'", target)
        if not found or (not is_quoted and set(target) & set(_SIGNS)):
            raise Refusal(
                f"the condition {written!r} must be a name, one of < <= > >= == != and a value, "
                f"as in {_EXAMPLE}. Give each comparison a --keep of its own."
            )
        sign, number = _SPELLINGS.get(sign, sign), number_in(target)
        if sign in _ORDERINGS and number is None:
            raise Refusal(
                f"the condition {written!r} needs a plain number, such as 0.1, after {sign}"
            )
        return cls(name, sign, target[1:-1] if is_quoted else target, number)

    def __str__(self) -> str:
        return f"{self.name} {self.comparison} {self.target or repr('')}"

    @property
    def is_ordering(self) -> bool:
        return self.comparison in _ORDERINGS

    def holds(self, value: Any) -> bool | None:
        """Whether the value meets the condition; None if it cannot be compared, even for `!=`."""
        if not isinstance(value, (str, int, float)):
            return None
        if not self.is_ordering:
            return self.equals(value) == (self.comparison == "==")
        number = number_in(value)
        if number is None or self.number is None:
            return None
        return _ORDERINGS[self.comparison](number, self.number)

    def equals(self, value: Any) -> bool:
        """Compare as text, ignoring case, or as numbers. The speaker 007 is not the speaker 7."""
        text = str(value).strip()
        if _folded(text) == _folded(self.target):
            return True
        is_padded = any(re.match(r"0\d", each) for each in (text, self.target))
        return self.number is not None and not is_padded and number_in(value) == self.number


def number_in(value: Any) -> float | None:
    """Read a number from a value or a table's text. Integers stay exact: they may be long ids."""
    if not isinstance(value, str):
        return value if isinstance(value, (int, float)) else None
    if not _NUMBER.fullmatch(text := value.strip()):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
