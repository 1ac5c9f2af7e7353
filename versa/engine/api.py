"""Scoring from Python."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from versa.engine.plan import make_plan
from versa.engine.run import run
from versa.engine.settings import Settings
from versa.io.corpora.lists import IoMode
from versa.models.runtime import Precision


class Results(NamedTuple):
    """What the scorer would write: a row an item, in input order, and the summary."""

    rows: list[dict[str, Any]]
    summary: dict[str, Any]


def score(
    score_config: Any,
    pred: Any = None,
    gt: Any = None,
    text: Any = None,
    *,
    manifest: Any = None,
    fs: int | None = None,
    language: str | None = None,
    io: IoMode = "auto",
    no_match: bool = False,
    output_file: str | os.PathLike[str] | None = None,
    resume: bool = False,
    cache_folder: str | Path | None = None,
    no_cache: bool = False,
    use_gpu: bool = False,
    num_workers: int | None = None,
    batch_size: int = 8,
    precision: Precision = "exact",
    ray: str | None = None,
) -> Results:
    """Run a recipe. Arguments that are not described here are the scorer's flags.

    Args:
        score_config: A recipe's path or bundled name, or its list or mapping. In a list, a
            metric without options can be just its name.
        pred: A folder, list or audio file; an array; a `(samples, rate)` tuple; or a list or
            dict of files, arrays and tuples. A list's keys are "0", "1" and so on.
        gt: The references, likewise. Lists pair by position, and everything else by key.
        text: A `key text` file, a list or dict of transcripts, or one clip's transcript.
        manifest: A manifest's path, or its records as dicts.
        fs: The sample rate of arrays that come without one.

    Raises:
        Refusal: The recipe or the inputs are wrong, or a model cannot be had. An item that
            cannot be scored does not raise: its row holds None and the reason.
    """
    given = {"pred": pred, "gt": gt, "text": text, "manifest": manifest}
    settings = Settings(
        use_gpu=use_gpu,
        cache_folder=cache_folder,
        no_cache=no_cache,
        resume=resume,
        num_workers=num_workers,
        batch_size=batch_size,
        precision=precision,
        ray=ray,
    )
    plan = make_plan(
        score_config,
        {name: value for name, value in given.items() if value is not None},
        settings,
        output_file,
        language=language,
        io=io,
        fs=fs,
        no_match=no_match,
    )
    rows: list[dict[str, Any]] = []
    return Results(rows, run(plan, on_row=rows.append))
