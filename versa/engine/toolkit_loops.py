"""The public toolkit's loop functions, carried out by the engine. `scorer_shared` offers them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, cast

from versa.engine.chunk import Row, Task, score_chunk
from versa.engine.foreign_rows import infer_tallies, numbers_of
from versa.engine.items import Item, gather_items
from versa.engine.plan import Plan, set_up
from versa.engine.run import corpus_scores, run
from versa.engine.settings import Settings
from versa.io.corpora.lists import IoMode, read_audio_list
from versa.io.decode import AudioArray, AudioSource
from versa.io.results import row_line, write_corpus_scores
from versa.registry.module import ScoreModule
from versa.registry.steps import plan_steps
from versa.scorer_shared import all_metrics
from versa.stats.reductions import F1, Ratio


class _LoadedOnDemand(Mapping[str, tuple[int, Any]]):
    def __init__(self, sources: Mapping[str, AudioSource]) -> None:
        self.sources = sources

    def __getitem__(self, key: str) -> tuple[int, Any]:
        clip = self.sources[key].read()
        return clip.rate, clip.samples

    def __contains__(self, key: object) -> bool:
        return key in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


@dataclass(frozen=True)
class _CorpusModule:
    module: ScoreModule
    settings: Settings
    io: IoMode


def audio_by_key(audio: str, io: str) -> Mapping[str, Any]:
    sources = read_audio_list(Path(audio), cast(IoMode, io))
    if io == "kaldi":
        return _LoadedOnDemand(sources)
    return {key: str(source) for key, source in sources.items()}


def score_tuples(
    cache_info: Sequence[tuple[str, Any, Any, int, str | None]],
    modules: Mapping[str, ScoreModule],
    output_file: TextIO | None,
) -> list[Row]:
    tasks = [
        Task(Item(key, AudioArray(pred, fs), None if gt is None else AudioArray(gt, fs), text))
        for key, pred, gt, fs, text in cache_info
    ]
    rows = list(score_chunk(modules, tasks, list(modules), Settings.batch_size))
    if output_file is not None:
        output_file.writelines(map(row_line, rows))
    return rows


def score_lists(
    gen_files: Mapping[str, Any],
    modules: Mapping[str, ScoreModule],
    gt_files: Mapping[str, Any] | None,
    text_info: Mapping[str, str] | None,
    output_file: str | None,
    batch_size: int,
    resume: bool,
) -> list[Row]:
    given = {
        name: side.sources if isinstance(side, _LoadedOnDemand) else side
        for name, side in (("pred", gen_files), ("gt", gt_files), ("text", text_info))
        if side is not None
    }
    use_gpu = any(module.run_settings["use_gpu"] for module in modules.values())
    # Like the original, these functions keep no cache on disk.
    settings = Settings(
        use_gpu=use_gpu,
        no_cache=True,
        resume=resume,
        batch_size=batch_size,
        num_workers=0 if use_gpu else None,
    )
    rows: list[Row] = []
    output = Path(output_file) if output_file else None
    run(Plan(modules, gather_items(given), settings, output), on_row=rows.append)
    return rows


def flat_summary(rows: Sequence[Row]) -> dict[str, float | None]:
    rows = [numbers_of(row) for row in rows]
    summary = {}
    for key, tally in infer_tallies(rows).items():
        for row in rows:
            tally.add(row)
        summary[key] = tally.value()
        if isinstance(tally.reduction, (Ratio, F1)):
            counts = tally.reduction.row_keys()
            summary |= {count: sum(row.get(count, 0) for row in rows) for count in counts}
    return summary


def corpus_modules(
    score_config: Sequence[Any], cache_folder: str | None, use_gpu: bool, io: str
) -> dict[str, _CorpusModule]:
    settings = Settings(use_gpu, cache_folder=cache_folder, no_cache=cache_folder is None)
    steps = [
        step
        for step in plan_steps(score_config, all_metrics())
        if step.metric.whole_set or any(output.in_corpus_file for output in step.outputs)
    ]
    return {
        _corpus_key(module): _CorpusModule(module, settings, cast(IoMode, io))
        for module in set_up(steps, settings).values()
    }


def score_corpus(
    gen_files: str,
    modules: Mapping[str, _CorpusModule],
    base_files: str | None,
    text_info: Mapping[str, str] | None,
    output_file: str | None,
) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for entry in modules.values():
        step = entry.module.step
        sides = (("pred", gen_files), ("gt", base_files), ("text", text_info))
        given = {name: side for name, side in sides if side is not None and step.takes(name)}
        item_set = gather_items(given, entry.io, pair_references=False)
        plan = Plan({step.name: entry.module}, item_set, entry.settings)
        scores |= corpus_scores(plan, run(plan))
    if output_file:
        write_corpus_scores(Path(output_file), scores)
    return scores


def _corpus_key(module: ScoreModule) -> str:
    step = module.step
    return (
        f"{step.name}_{step.options.get('model', 'default')}"
        if step.metric.whole_set
        else step.name
    )
