"""A metric's signature in words: its options, models and libraries."""

from collections.abc import Iterator, Mapping
from typing import Any


def weights_in(identity: Any) -> Iterator[tuple[str, str]]:
    """The name and the shortened revision of each model's weights."""
    if isinstance(identity, dict) and "revision" in identity:
        yield identity["name"], identity["revision"][:15]
    elif isinstance(identity, (dict, list)):
        for part in identity.values() if isinstance(identity, dict) else identity:
            yield from weights_in(part)


def settings_in(signature: Mapping[str, Any]) -> dict[str, str]:
    """The options, and those of the models' settings that are plain values."""
    settings = dict(signature.get("options", {}))
    for model in signature.get("models", ()):
        own = {k: v for k, v in model.items() if k not in ("kind", "version") and k not in settings}
        settings |= {name: value for name, value in own.items() if not isinstance(value, dict)}
    return {name: in_words(value) for name, value in settings.items() if value is not None}


def in_words(value: Any) -> str:
    """
    >>> in_words({"types": ["a", "b"], "fast": False})
    'types: a, b; fast: no'
    """
    if isinstance(value, dict):
        return "; ".join(f"{name}: {in_words(part)}" for name, part in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(in_words, value)) or "none"
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
