"""The folders of a separation corpus: s1, s2 and so on for the sources, and mix for mixtures."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from versa.errors import Refusal
from versa.io.sources import AudioSource, Separated

# WHAMR! has s1_anechoic and s1_reverb. Conv-TasNet's recipes write spk1.
_SOURCE = re.compile(r"(.*/)?s(\d+)(?:_anechoic|_reverb)?/(.+)", re.IGNORECASE | re.DOTALL)
_SPEAKER = re.compile(r"(.*/)?spk(\d+)/(.+)", re.IGNORECASE | re.DOTALL)
# LibriMix and WHAM! have mix_clean, mix_both and mix_single.
_MIXTURE = re.compile(r"(.*/)?(mix(?:_\w+)?)/(.+)", re.IGNORECASE | re.DOTALL)

logger = logging.getLogger(__name__)


def separated_in(files: Mapping[str, AudioSource]) -> dict[str, AudioSource]:
    """Group the files of s1/, s2/ and so on by name. Returns {} if there are no such folders."""
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for key in files:
        if found := _SOURCE.fullmatch(key) or _SPEAKER.fullmatch(key):
            own = numbered[(found[1] or "") + found[3]]
            if (other := own.setdefault(int(found[2]), key)) != key:
                raise Refusal(
                    f"{other} and {key} are both source {found[2]}. Give a folder that holds only "
                    "one kind, or links to it."
                )
    return {
        name: Separated(tuple(files[own[number]] for number in sorted(own)))
        for name, own in numbered.items()
    }


def is_separation_corpus(keys: Sequence[str]) -> bool:
    """Whether there are both source and mixture folders. Alone, s1 and s2 could be speakers."""
    return all(any(map(kind.fullmatch, keys)) for kind in (_SOURCE, _MIXTURE))


def mixtures_in(files: Mapping[str, AudioSource], origin: str) -> dict[str, AudioSource]:
    """Return the mixtures in `mix`, or else those in the only folder of mixtures."""
    folders: dict[str, dict[str, AudioSource]] = defaultdict(dict)
    for key, source in files.items():
        if found := _MIXTURE.fullmatch(key):
            folders[found[2].lower()][(found[1] or "") + found[3]] = source
    if "mix" in folders or len(folders) < 2:
        return folders.get("mix") or next(iter(folders.values()), {})
    listed = ", ".join(sorted(folders))
    logger.warning("%s holds %s: name the one that was separated with --mixture", origin, listed)
    return {}
