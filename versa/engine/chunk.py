"""Scoring a chunk of items: the unit of work, the same here and in a worker process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from versa.engine.inputs import Item
from versa.engine.scoring import SIDES, DecodedItem, ScoreModule, read_or_error, score_item
from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.io.cache import file_digest
from versa.io.decode import AudioFile, AudioSource
from versa.notes import collect_notes
from versa.registry.step import Step
from versa.results.format import Row, json_ready

DECODING = ""

# A group of decoded clips is closed when it fills about 250 MB.
_MAX_GROUP_SAMPLES = 32_000_000


@dataclass(frozen=True)
class Task:
    """An item to score. A step that killed a worker is among the item's known outcomes.

    Attributes:
        previous: Its row from an earlier run or pass; what still holds is reused.
        isolated: Its chunk has crashed, so do one thing at a time to show what is at fault.
    """

    item: Item
    previous: Row = field(default_factory=Row)
    isolated: bool = False


class Activity(NamedTuple):
    """What is about to be computed. `key` is None for work on several items."""

    key: str | None
    step: str
    audio_s: float = 0.0


Announce = Callable[[Activity], None]


def score_chunk(
    steps: Sequence[Step],
    modules: Mapping[str, ScoreModule],
    tasks: Sequence[Task],
    batch_size: int,
    announce: Announce = lambda activity: None,
) -> Iterator[Row]:
    """One row a task, in order. Only the steps that have `modules` are computed."""
    isolated = any(task.isolated for task in tasks)
    sizes = {
        name: 1 if isolated else module.batch_size(batch_size) for name, module in modules.items()
    }
    largest = max(sizes.values(), default=1)
    # Two batches' worth, so that there is something to sort by length.
    groups = _decoded_groups(steps, tasks, 2 * largest if largest > 1 else 1, isolated, announce)
    has_audio = any(task.item.pred or task.item.gt for task in tasks)
    for group in groups if isolated or not has_audio else _read_ahead(groups, announce):
        for name in (name for name, size in sizes.items() if size > 1):
            announce(Activity(None, name, sum(decoded.audio_s for decoded in group)))
            modules[name].prefetch(group, sizes[name])
        for decoded in group:
            decoded.announce = partial(_announce_step, announce, decoded.item.key, decoded.audio_s)
            yield _row(steps, modules, decoded)


def carried_row(steps: Sequence[Step], task: Task) -> Row:
    """The row of an item that has nothing to compute in this pass."""
    is_current = task.previous and any(map(task.item.calls_for, steps))
    kept = {"input", *(step.name for step in steps)}
    row = _row(steps, {}, DecodedItem(task.item, previous=task.previous))
    if is_current:
        earlier, digests = task.previous.inputs, (f"{side}_digest" for side in SIDES)
        row["input"] |= {key: earlier[key] for key in digests if key in earlier}
        if notes := {name: note for name, note in task.previous.notes.items() if name in kept}:
            row["notes"] = notes
    return row


def _decoded_groups(
    steps: Sequence[Step], tasks: Sequence[Task], size: int, isolated: bool, announce: Announce
) -> Iterator[list[DecodedItem]]:
    group = []
    for task in tasks:
        if isolated:
            announce(Activity(task.item.key, DECODING))
        group.append(decode(steps, task))
        samples = sum(len(clip.samples) for each in group for clip in each.clips().values())
        if len(group) == size or samples >= _MAX_GROUP_SAMPLES or task is tasks[-1]:
            yield group
            group = []


def _read_ahead(
    groups: Iterator[list[DecodedItem]], announce: Announce
) -> Iterator[list[DecodedItem]]:
    """Decode the next group on a thread while this one is scored."""
    with ThreadPoolExecutor(1) as decoder:
        pending = decoder.submit(next, groups, None)
        while True:
            announce(Activity(None, DECODING))
            if (group := pending.result()) is None:
                return
            pending = decoder.submit(next, groups, None)
            yield group


def decode(steps: Sequence[Step], task: Task) -> DecodedItem:
    """The item with the audio that its steps take."""
    item, crash = task.item, task.item.known.get(DECODING)
    audio: dict[str, Clip | CannotScore] = {}
    applying = [step for step in steps if step.applies_to(item.fields)]
    remarks: list[str] = []
    for name, source in (("pred", item.pred), ("gt", item.gt)):
        if source is None or not any(step.takes(name) for step in applying):
            continue
        if crash:
            reason = f"{crash.error} while reading this item's audio"
            audio[name] = CannotScore(reason, code="unreadable", side=SIDES[name])
            continue
        with collect_notes() as notes:
            audio[name] = read_or_error(source, SIDES[name])
        remarks += notes
    return DecodedItem(item, audio, task.previous, remarks=remarks)


def _announce_step(announce: Announce, key: str, audio_s: float, step: str) -> None:
    announce(Activity(key, step, audio_s))


def _row(steps: Sequence[Step], modules: Mapping[str, ScoreModule], decoded: DecodedItem) -> Row:
    item, clips = decoded.item, decoded.clips()
    described = json_ready(dict(item.fields))
    for side, source in (("pred", item.pred), ("gt", item.gt)):
        if source is not None:
            described[side] = _location(source)
        if side in clips:
            described[f"{side}_digest"] = clips[side].digest
    if item.text is not None:
        described["text"] = item.text
    # So that a comparison can tell whether two systems were scored against the same file.
    for name in (n for step in steps for n in step.metric.files if n in step.metric.targets):
        with suppress(KeyError, OSError, ValueError):
            described[f"{name}_digest"] = file_digest(Path(item.fields[name]))
    return Row.of(score_item(steps, modules, decoded), decoded.notes(), item.key, described)


def _location(source: AudioSource) -> str:
    if isinstance(source, AudioFile):
        return str(AudioFile(str(Path(source.path).absolute()), source.offset))
    return str(source)
