"""A Lightning callback that scores what the validation and test steps return."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from versa.engine.batch import batch_items
from versa.engine.decoded import read_or_error
from versa.errors import Refusal
from versa.io.audio import Waveform
from versa.registry.entry import SIGNS
from versa.registry.step import Step
from versa.scorer import Scorer, gathered

# What a step returns for the trainer or for itself is no field of a clip.
_ARGUMENTS = ("pred", "gt", "text", "lengths", "fs", "keys", "gt_lengths", "gt_fs")


class _BadClip(NamedTuple):
    merit: float
    key: str
    samples: np.ndarray
    rate: int


class VersaCallback(Callback):
    """Logs `val/KEY` and `val/KEY_failed` after each epoch, and the worst clips' audio.

    `validation_step` and `test_step` return a dict of the arguments of a call to `versa.Scorer`:
    `pred`, and any of `gt`, `text`, `lengths`, `keys` and the fields that the recipe reads.

    Args:
        score_config: A recipe, as `versa.Scorer` takes it.
        worst: How many clips to log for each key that has a direction. TensorBoard and
            Weights & Biases take audio.
        settings: Those of `versa.Scorer`, such as `fs`.
    """

    def __init__(self, score_config: Any, worst: int = 3, **settings: Any) -> None:
        self._blank, self._worst_count = Scorer(score_config, **settings), worst
        self._scorers: dict[int, Scorer] = {}
        self._worst: dict[tuple[int, str], list[_BadClip]] = {}

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if not isinstance(outputs, Mapping) or "pred" not in outputs:
            raise Refusal("VersaCallback needs the step to return a dict with `pred` in it")
        scorer = self._scorer(dataloader_idx)
        wanted = (*_ARGUMENTS, *_fields(scorer._plan.steps))
        given = {name: outputs[name] for name in wanted if name in outputs}
        rows = scorer(**given).rows
        items = batch_items(scorer._plan.steps, **{"fs": scorer._fs, **given})[0].items
        outputs_written = (output for step in scorer._last_plan.steps for output in step.outputs)
        signs = {out.key: SIGNS[out.better] for out in outputs_written if out.better}
        for key, sign in signs.items() if self._worst_count else ():
            kept = self._worst.setdefault((dataloader_idx, key), [])
            for item in items:
                row = rows[int(item.key)]
                merit = math.inf if row.get(key) is None else sign * row[key]
                bar = kept[-1].merit if len(kept) == self._worst_count else math.inf
                if (
                    merit < bar
                    and item.pred
                    and isinstance(audio := read_or_error(item.pred), Waveform)
                ):
                    clip = _BadClip(merit, row["key"], audio.mean.samples.copy(), audio.rate)
                    kept[:] = self._worst_of([*kept, clip])

    on_test_batch_end = on_validation_batch_end

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._worst.clear()
        for scorer in self._scorers.values():
            scorer.reset()

    on_test_epoch_start = on_validation_epoch_start

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self._log(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer, pl_module, "test")

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        for scorer in self._scorers.values():
            scorer.close()

    def _scorer(self, loader: int) -> Scorer:
        if loader not in self._scorers:
            self._scorers[loader] = copy(self._blank)
            self._scorers[loader].reset()
        return self._scorers[loader]

    def _worst_of(self, clips: Sequence[_BadClip]) -> list[_BadClip]:
        once = {(clip.key, clip.merit): clip for clip in clips}
        return sorted(once.values(), key=lambda clip: clip.merit)[: self._worst_count]

    def _log(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        everyone = gathered((list(self._scorers), self._worst))
        loaders = sorted({loader for own, _ in everyone for loader in own})
        for loader in loaders:
            prefix = f"{stage}{loader if len(loaders) > 1 else ''}/"
            for key, entry in self._scorer(loader).summary()["metrics"].items():
                if entry["value"] is None and not entry["failed"]:
                    continue
                value = math.nan if entry["value"] is None else entry["value"]
                logged = {prefix + key: value, f"{prefix}{key}_failed": float(entry["failed"])}
                # Every rank has the same values, so synchronising only spares a warning.
                module.log_dict(logged, sync_dist=True, reduce_fx="max")
                clips = [clip for _, worst in everyone for clip in worst.get((loader, key), ())]
                if trainer.is_global_zero and clips:
                    _log_audio(trainer, f"{prefix}{key}_worst", self._worst_of(clips))


def _log_audio(trainer: Trainer, tag: str, clips: Sequence[_BadClip]) -> None:
    step, rates = trainer.global_step, [clip.rate for clip in clips]
    sounds = [clip.samples / max(1, np.abs(clip.samples).max()) for clip in clips]
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            for number, (sound, rate) in enumerate(zip(sounds, rates, strict=True), start=1):
                logger.experiment.add_audio(f"{tag}/{number}", sound, step, rate)
            listed = (f"    {n}. {' '.join(clip.key.split())}" for n, clip in enumerate(clips, 1))
            logger.experiment.add_text(tag, "\n".join(listed), step)
        elif hasattr(logger, "log_audio"):
            logger.log_audio(tag, sounds, step, sample_rate=rates, caption=[c.key for c in clips])


def _fields(steps: Sequence[Step]) -> list[str]:
    named = [name for s in steps for name, each in s.parameters.items() if each.role == "field"]
    return named + [name for step in steps for name in (*step.audio, *step.when)]
