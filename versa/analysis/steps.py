"""The training step of each checkpoint in a series."""

import re
from collections.abc import Sequence

from versa.errors import Refusal

_NUMBER = re.compile(r"([a-z]*)[-_=]?(\d+(?:\.\d+)?)([km](?![a-z]))?", re.IGNORECASE)
_COUNTERS = (("step", "steps", "iter", "iteration", "update", "updates"), ("epoch", "ep"))
_SCALES = {"": 1, "k": 1000, "m": 10**6}


def steps_of(names: Sequence[str], given: Sequence[float] = ()) -> dict[str, float]:
    """The names with their steps, earliest first. Without `given`, each name must hold its own.

    >>> steps_of(["v2-epoch=3-step=12k", "v2-epoch=0-step=500"])
    {'v2-epoch=0-step=500': 500, 'v2-epoch=3-step=12k': 12000}
    >>> steps_of(["early", "late"])
    {'early': 1, 'late': 2}
    """
    steps = list(given) or _in_names(names)
    if len(steps) != len(names) or len(set(steps)) < len(steps):
        raise Refusal(f"--steps needs {len(names)} different numbers, one for each file")
    whole = [int(step) if step % 1 == 0 else step for step in steps]
    return dict(sorted(zip(names, whole, strict=True), key=lambda pair: pair[1]))


def _in_names(names: Sequence[str]) -> list[float]:
    found = [_NUMBER.findall(name) for name in names]
    if not any(found):
        return list(range(1, len(names) + 1))
    # The numbers that stand at one place in every name, and differ in all of them.
    places = [
        (parts[0][0].lower(), steps)
        for parts in (zip(*found, strict=True) if len(set(map(len, found))) == 1 else ())
        if len(set(steps := [float(n) * _SCALES[k.lower()] for _, n, k in parts])) == len(names)
    ]
    for words in _COUNTERS:
        if counted := [steps for word, steps in places if word in words]:
            return counted[0]
    if len(places) != 1:
        raise Refusal(
            f"--steps: names such as {names[-1]!r} do not show one step each. "
            "Give the steps, as in --steps 1000,2000,3000."
        )
    return places[0][1]
