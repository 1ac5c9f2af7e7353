"""Joining a listening test's votes to the scored clips."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from versa.analysis.matching import MatchedResults
from versa.errors import Refusal
from versa.io.corpora.lists import pair_keys
from versa.io.corpora.ratings import Vote
from versa.results.format import Row

_NAMED = 5


@dataclass(frozen=True)
class RatedClip:
    """A scored clip with its votes.

    Attributes:
        file: The name of the result that holds it, as item number `index`.
        sentence: Its key in the ratings, which other systems' clips may share.
    """

    file: str
    index: int
    row: Row
    system: str | None
    sentence: str
    votes: Sequence[Vote]

    @property
    def rating(self) -> float:
        return fmean(vote.rating for vote in self.votes)


def rated_clips(
    results: Mapping[str, MatchedResults], votes: Iterable[Vote]
) -> tuple[list[RatedClip], list[str]]:
    """The clips that have both scores and votes, and warnings about the rest."""
    by_clip: dict[tuple[str | None, str], list[Vote]] = {}
    for vote in votes:
        by_clip.setdefault((vote.system, vote.key), []).append(vote)
    file_of = _files_by_system({system for system, _ in by_clip if system}, list(results))
    uses = Counter(key for _, key in by_clip)
    # One file may hold all the systems, each in a folder of its own.
    spellings = {*uses, *(f"{system}/{key}" for system, key in by_clip if system)}
    indices = {name: _indices(spellings, matched) for name, matched in results.items()}
    unnamed = [name for name in results if name not in file_of.values()]
    clips, unscored = [], []
    for (system, key), own in by_clip.items():
        files = [file_of[system]] if system in file_of else unnamed
        # A key that several systems share cannot say which of them a file is.
        keys = [f"{system}/{key}"] * bool(system) + [key] * (system in file_of or uses[key] == 1)
        found = [(f, at) for f in files for at in _first(indices[f], keys)]
        if found[1:]:
            raise Refusal(
                f"{key!r} is in both {found[0][0]} and {found[1][0]}. The ratings need a `system` "
                "column that holds those names; name a file with NAME=FILE."
            )
        for name, at in found:
            if row := results[name].rows[name][at]:
                label = system or row.inputs.get("system", row.get("system"))
                label = name if label is None and len(results) > 1 else label
                clips.append(
                    RatedClip(name, at, row, label if label is None else str(label), key, own)
                )
        unscored += [] if found else [(system, key)]
    if not clips:
        (system, key), (name, matched) = next(iter(by_clip)), next(iter(results.items()))
        raise Refusal(
            f"no rating belongs to a scored clip. The ratings have {key!r}"
            + (f" of the system {system!r}" if system else "")
            + f", and {name} has {matched.keys[0]!r}. Name a file's system with NAME=FILE."
        )
    return clips, list(_warnings(results, clips, unscored, len(by_clip)))


def _first(indices: Mapping[str, int], keys: Sequence[str]) -> list[int]:
    return [indices[key] for key in keys if key in indices][:1]


def _indices(keys: set[str], matched: MatchedResults) -> dict[str, int]:
    places = {key: at for at, key in enumerate(matched.keys)}
    return {key: places[theirs] for key, theirs in pair_keys(keys, places).items()}


def _files_by_system(systems: set[str], names: Sequence[str]) -> dict[str, str]:
    """`Lyra 6` is the file of that name, else `lyra_6`, else `out.Lyra_6` or `lyra_6/out`."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")

    found = {system: system for system in systems if system in names}
    for spellings in (lambda name: [name], lambda name: [name.partition(".")[2], *name.split("/")]):
        free = [name for name in names if name not in found.values()]
        alike = {
            system: [name for name in free if plain(system) in map(plain, spellings(name))]
            for system in systems - found.keys()
        }
        claims = Counter(name for each in alike.values() for name in each)
        found |= {s: own[0] for s, own in alike.items() if len(own) == 1 == claims[own[0]]}
    return found


def _warnings(
    results: Mapping[str, MatchedResults],
    clips: Sequence[RatedClip],
    unscored: Sequence[tuple[str | None, str]],
    rated: int,
) -> Iterator[str]:
    if unscored:
        whole = dict.fromkeys(s for s, _ in unscored if s not in {clip.system for clip in clips})
        systems = f", among them all of {_some([*filter(None, whole)])}" if any(whole) else ""
        example = "" if systems else f", such as {unscored[0][1]!r}"
        yield f"{len(unscored)} of the {rated} rated clips have no scores{systems}{example}."
    scored = sum(len(matched.files[name].rows) for name, matched in results.items())
    if (count := len({(clip.file, clip.index) for clip in clips})) < len(clips):
        raise Refusal(
            "two keys of the ratings name one clip, such as a and a.wav; spell them alike"
        )
    if count < scored:
        yield f"{scored - count} of the {scored} scored clips have no rating."
    inputs = (clip.row.inputs for clip in clips)
    if same := sum(each.get("pred_digest", 0) == each.get("gt_digest") for each in inputs):
        yield (
            f"{same} rated clips are their own references. Any metric with a reference ranks them "
            "first for free, which raises its correlation; leave their results out."
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (
        f" and {len(names[_NAMED:])} more" if names[_NAMED:] else ""
    )
