"""The training step of each checkpoint in a series."""

import math
import re
from collections.abc import Sequence

from versa.errors import Refusal

_NUMBER = r"\d+(?:\.\d+)?(?:e\+?\d\d?(?!\d)|[km](?![a-z]))?"
_STEP, _EPOCH = "(?:step|iter|iteration|update)s?", "(?:epoch|ep)s?"
_WORD = f"{_STEP}|{_EPOCH}"
# Lightning writes `epoch=3-step=1200`, and ESPnet `10epoch`.
_COUNTER = re.compile(rf"(?<![a-z])({_WORD})[-_=]?({_NUMBER})|({_NUMBER})({_WORD})(?![a-z\d=])")
_SCALES = {"k": "e3", "m": "e6"}


def steps_of(names: Sequence[str], given: Sequence[float] = ()) -> dict[str, float]:
    """The names with their steps, earliest first. Without `given`, each name must hold its own.

    >>> steps_of(["v2-epoch=3-step=12k", "v2-epoch=0-step=500"])
    {'v2-epoch=0-step=500': 500, 'v2-epoch=3-step=12k': 12000}
    >>> steps_of(["early", "late"])
    {'early': 1, 'late': 2}
    """
    steps = list(given) or _in_names(names)
    if not len(steps) == len(set(filter(math.isfinite, steps))) == len(names):
        raise Refusal(f"--steps needs {len(names)} different numbers, one for each file")
    whole = [int(step) if step % 1 == 0 else step for step in steps]
    return dict(sorted(zip(names, whole, strict=True), key=lambda pair: pair[1]))


def _in_names(names: Sequence[str]) -> list[float]:
    folded = [name.lower() for name in names]
    if not any(numbers := [re.findall(_NUMBER, name) for name in folded]):
        return list(range(1, len(names) + 1))
    for words in (_STEP, _EPOCH):
        if counted := _telling([_counters(name, words) for name in folded]):
            return counted[0]
    # A fraction without a word for it is rather a loss or a learning rate.
    places = [steps for steps in _telling(numbers) if not any(step % 1 for step in steps)]
    if len(places) != 1:
        raise Refusal(
            f"--steps: names such as {names[-1]!r} do not show one step each. "
            "Give the steps, as in --steps 1000,2000,3000."
        )
    return places[0]


def _counters(name: str, words: str) -> list[str]:
    found = _COUNTER.findall(name)
    return [a or b for before, a, b, after in found if re.fullmatch(words, before or after)]


def _telling(numbers: Sequence[Sequence[str]]) -> list[list[float]]:
    """The numbers that stand at one place in every name, and differ in all of them."""
    places = zip(*numbers, strict=True) if len(set(map(len, numbers))) == 1 else ()
    values = ([float(n[:-1] + _SCALES.get(n[-1], n[-1])) for n in place] for place in places)
    return [steps for steps in values if len(set(steps)) == len(steps)]
