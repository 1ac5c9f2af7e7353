"""The two sets that `fad` and `kid` compare, as embeddings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from versa.errors import CannotScore, Refusal
from versa.io.audio import Clip
from versa.io.cache import fingerprint
from versa.io.files import user_path
from versa.io.lists import IoMode, read_audio_list
from versa.models.embedding.choice import frame_encoder
from versa.models.embedding.frame_encoders import FrameEncoder, Frames, with_frames
from versa.notes import collect_notes, note
from versa.stats.distances import Indices


class ListedClips:
    """The readable clips of a list or folder, decoded as they are asked for."""

    def __init__(self, location: str | Path, io: IoMode) -> None:
        self.sources = read_audio_list(user_path(location), io)

    def __iter__(self) -> Iterator[Clip]:
        failures = []
        for source in self.sources.values():
            try:
                yield source.read()
            except CannotScore as error:
                failures.append(str(error))
        if failures:
            note(f"{len(failures)} listed clips were left out, such as: {failures[0]}")

    def digest(self) -> str:
        """A hash of the clips' audio that does not depend on their paths, keys or order."""
        with collect_notes():
            return fingerprint(sorted(clip.digest for clip in self))


class EmbeddedSet:
    """The embeddings of a set's clips, stored as rows in a file to save memory.

    Rows are numbered in the order of the clips' digests, so neither a sum nor a seeded draw
    depends on the order in which the clips came.
    """

    def __init__(self, encoder: FrameEncoder, clips: Iterable[Clip], file: IO[bytes]) -> None:
        self._file = file
        self._rows = self.dimensions = 0
        spans = []
        for clip, pieces in with_frames(encoder, clips):
            start = self._rows
            for frames in pieces:
                if not np.isfinite(frames).all():
                    peak = np.abs(clip.samples).max()
                    raise CannotScore(f"non-finite embeddings of a clip whose peak is {peak:.3g}")
                file.write(frames.astype(np.float32).tobytes())
                self._rows += len(frames)
                self.dimensions = frames.shape[1]
            spans.append((clip.digest, start, self._rows))
        file.flush()
        self.clips = len(spans)
        starts, stops = np.array([span[1:] for span in sorted(spans)], int).reshape(-1, 2).T
        self._ends = np.cumsum(stops - starts)
        self._shifts = stops - self._ends

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, indices: Indices) -> Frames:
        # Map the file again on each call, or every page ever read would stay in memory.
        stored = np.memmap(self._file, np.float32, "r", shape=(self._rows, self.dimensions))
        return stored[indices + self._shifts[np.searchsorted(self._ends, indices, side="right")]]


@dataclass(frozen=True)
class SetComparison:
    """An encoder, and the baseline that is used when no references are given."""

    encoder: FrameEncoder
    baseline: ListedClips | None
    io: IoMode
    use_inf: bool

    @property
    def signed_options(self) -> dict[str, Any]:
        return {"baseline": f"sha256:{self.baseline.digest()[:32]}"} if self.baseline else {}

    @contextmanager
    def embedded(
        self, pred_set: Iterable[Clip], gt_set: Iterable[Clip] | None, min_embeddings: int
    ) -> Iterator[tuple[EmbeddedSet, EmbeddedSet]]:
        """Yield the embeddings of the predictions and of the references."""
        references = self.baseline if gt_set is None else gt_set
        if references is None:
            raise CannotScore(
                "no references: give --gt, or the option `baseline`", code="missing_input"
            )
        if self.baseline and gt_set is not None:
            note("the references were used, not the recipe's baseline")
        with TemporaryFile() as pred_file, TemporaryFile() as gt_file:
            predicted = EmbeddedSet(self.encoder, pred_set, pred_file)
            expected = EmbeddedSet(self.encoder, references, gt_file)
            if min(len(predicted), len(expected)) < min_embeddings:
                counts = describe_counts(predicted, expected)
                raise CannotScore(
                    f"too few embeddings: {counts}; each needs {min_embeddings}",
                    code="too_few_items",
                )
            yield predicted, expected


def describe_counts(predicted: EmbeddedSet, expected: EmbeddedSet) -> str:
    return f"{len(predicted)} of the predictions and {len(expected)} of the references"


def set_comparison(
    baseline: str | None,
    embedding: str,
    layer: int | None,
    label: str,
    use_inf: bool,
    io: IoMode,
    use_gpu: bool,
) -> SetComparison:
    if label != "default" and embedding == "default":
        note(f"`model: {label}` is only a label: the embedding is the default, CLAP")
    clips = None if baseline is None else ListedClips(baseline, io)
    return SetComparison(frame_encoder(embedding, layer, use_gpu), clips, io, use_inf)


def one_of(default: Any, **spellings: Any) -> Any:
    """The value of an option that has two names."""
    given = {value for value in spellings.values() if value != default}
    if len(given) > 1:
        raise Refusal(f"{' and '.join(spellings)} are one option; give only one of them")
    return given.pop() if given else default
