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
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\b)|_(?=000(?!\d)))")
_SCALES = {"k": "e3", "m": "e6"}


def steps_of(names: Sequence[str], given: Sequence[float] = ()) -> dict[str, float]:
    """Each name with its step, earliest first. Without `given`, steps are read from the names.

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
    folded = [_THOUSANDS.sub("", name.lower()) for name in names]
    if not any(numbers := [re.findall(_NUMBER, name) for name in folded]):
        return list(range(1, len(names) + 1))
    steps, epochs = (_places([_counters(name, w) for name in folded]) for w in (_STEP, _EPOCH))
    if any(map(_COUNTER.search, folded)):
        places = [*filter(_all_differ, steps + epochs)][:1]
        # Some trainers count the steps anew in each epoch.
        if places and epochs:
            in_order = [epoch for _, epoch in sorted(zip(places[0], epochs[0], strict=True))]
            places = places if in_order == sorted(in_order) else []
    else:  # An unlabelled fraction is more likely a loss or a learning rate than a step.
        places = [p for p in _places(numbers) if _all_differ(p) and not any(n % 1 for n in p)]
    if len(places) != 1:
        raise Refusal(
            f"--steps: names such as {names[-1]!r} do not show one step each. "
            "Give the steps, as in --steps 1000,2000,3000."
        )
    return places[0]


def _counters(name: str, words: str) -> list[str]:
    found = _COUNTER.findall(name)
    return [a or b for before, a, b, after in found if re.fullmatch(words, before or after)]


def _places(numbers: Sequence[Sequence[str]]) -> list[list[float]]:
    """The numbers that appear at the same position in every name."""
    places = zip(*numbers, strict=True) if len(set(map(len, numbers))) == 1 else ()
    return [[float(n[:-1] + _SCALES.get(n[-1], n[-1])) for n in place] for place in places]


def _all_differ(steps: Sequence[float]) -> bool:
    return len(set(steps)) == len(steps)
