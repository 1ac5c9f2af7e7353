"""Spans whose form does not show whether they are markup or words, such as "Paris:" or "(noise)".

Such a span is left out of the cleaned text, but saying its words is not an error.
"""

# Control characters mark the spans, because no transcript needs them and no clean-up changes them.
START, END = "\x02", "\x03"


def optional(span: str) -> str:
    return f" {START}{without_marks(span)}{END} "


def without_marks(text: str) -> str:
    return text.replace(START, " ").replace(END, " ")


def split_at_optional(text: str) -> list[str]:
    """The text in pieces. Those with an odd index are the optional spans.

    >>> split_at_optional("Go" + optional("sigh") + "home")
    ['Go ', 'sigh', ' home']
    """
    return text.replace(END, START).split(START)
