"""Check each network's results on a GPU against the CPU's, and time it beside a plain loop.

    python -m tools.speed.gpu [--batch_size 8] [--clips 256] [NAME ...]
    python -m tools.speed.gpu --rehearse

It downloads nothing: weights are random, at the published sizes, and take up to 7 GB of the
temporary folder at a time. A model whose extra is not installed is skipped. faster-whisper, whose
decoding needs trained weights, is covered by `tools.speed.benchmark --use_gpu`. A random Whisper
writes much the same for every clip, so it is the row `lid` that tests Whisper's arithmetic.

Both versa and the loop read the same files, with the network already loaded and in float32. versa
runs in this process, and fills an empty cache on disk. The exit status is 1 if a result differs.
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import soundfile
import torch

import versa
from tools.speed import batched_loops as loops
from tools.speed import random_models as models
from tools.speed.baselines import dnsmos_scores
from versa.engine.recipe import load_recipe
from versa.errors import reason_for
from versa.io.cache import fingerprint
from versa.models.base import Model, unload_networks
from versa.models.batching import BatchedOnGpu
from versa.models.quality.dnsmos import Dnsmos
from versa.models.runtime import quiet_transformers
from versa.scorer_shared import all_metrics

EGS = Path(__file__).parents[2] / "egs"
RATE = 16000
TOLERANCE = 1e-4
LOOP_SHARE, DNSMOS_FACTOR = 0.8, 50
CHECKED_CLIPS = 3


class Case(NamedTuple):
    """Without a `step`, it is only checked, on its metric's own recipe and the tests' model."""

    metric: str
    build: models.Builder
    step: loops.Step | None = None
    options: dict[str, Any] | None = None
    package: str = "torch"


_GREEDY = {"decoding": "first_window", "beam_size": 1}
CASES = {
    "whisper": Case("whisper_wer", models.whisper, loops.whisper, _GREEDY),
    "whisper_beams": Case("whisper_wer", models.whisper, loops.whisper, _GREEDY | {"beam_size": 5}),
    "lid": Case("lid", models.whisper, loops.whisper_language),
    "hubert": Case("hubert_wer", models.hubert_ctc, loops.ctc),
    "discrete_speech": Case("discrete_speech", models.wavlm, loops.frames),
    "x_vector": Case("speaker", models.x_vector, loops.x_vector),
    "wavlm_ecapa": Case("speaker", models.wavlm_ecapa, loops.wavlm_ecapa),
    "speechbrain": Case(
        "speaker", models.speechbrain_ecapa, loops.speechbrain_ecapa, package="speechbrain"
    ),
    "resemblyzer": Case(
        "speaker", models.packaged(model_tag="resemblyzer"), loops.own_batches, None, "resemblyzer"
    ),
    "utmos": Case("utmos", models.utmos, loops.utmos),
    "sheet": Case("sheet_ssqa", models.sheet, loops.sheet),
    "audiobox": Case("audiobox_aesthetics", models.audiobox, loops.audiobox),
    "nisqa": Case("nisqa", models.nisqa, loops.nisqa),
    "dnsmos_pro": Case("dnsmos_pro_bvcc", models.as_in_tests("dnsmos_pro_bvcc"), loops.dnsmos_pro),
    "aasist": Case("asvspoof", models.aasist, loops.aasist),
    "squim_no_ref": Case("squim_no_ref", models.as_in_tests("squim_no_ref"), loops.squim_objective),
    "squim_ref": Case("squim_ref", models.as_in_tests("squim_ref"), loops.squim_subjective),
    "dnsmos": Case("dnsmos", models.packaged(), loops.own_batches),
    "distill_mos": Case("distill_mos", models.packaged(), loops.own_batches),
    **{
        name: Case(name, models.as_in_tests(name))
        for name in (
            *("nisqa_tts", "clap_score", "clip_grounding", "nli_consistency", "sound_scene"),
            *("espnet_wer", "owsm_wer", "paraformer_wer", "emotion"),
        )
    },
}
# These encode the reference as well, so it counts as audio that was heard.
_BOTH_SIDES = ("speaker", "discrete_speech")

Record = dict[str, str]


class Heard(NamedTuple):
    """What a run's models computed, by kind and input; the last of them; and its largest batch."""

    results: dict[tuple[str, str], Any]
    model: Any
    largest: int


def write_clips(folder: Path, count: int, shortest_s: float, longest_s: float) -> list[Record]:
    """Pairs cut from the bundled speech, no two clips alike."""
    files = sorted((EGS / "sample" / "gt").glob("*.flac"))
    speech = np.concatenate([soundfile.read(file)[0] for file in files])
    draws = np.random.default_rng(0)
    records = [{"key": f"{number:05}", "text": "a few words"} for number in range(count)]
    for record in records:
        for side in ("pred", "gt"):
            length = int(RATE * draws.uniform(shortest_s, longest_s))
            record[side] = str(folder / f"{record['key']}-{side}.wav")
            cut = np.resize(np.roll(speech, draws.integers(len(speech))), length)
            soundfile.write(record[side], cut, RATE)
    return records


def heard_in(run: Callable[[], Any]) -> Heard:
    """The models' own results are compared, since a score such as a cosine could hide a fault."""
    results: dict[tuple[str, str], Any] = {}
    batches, many = [], Model.many

    def noting(model: Model[Any, Any], inputs: Sequence[Any]) -> list[Any]:
        given = many(model, inputs)
        keys = [(model.kind, fingerprint(item)) for item in inputs]
        results.update(zip(keys, given, strict=True))
        batches.append((model, len(inputs)))
        return given

    with patch.object(Model, "many", noting):
        run()
    return Heard(results, batches[-1][0], max(size for _, size in batches))


def difference(found: Any, expected: Any) -> float:
    """The largest, relative to the largest value where that is over 1. Unlike texts give inf."""
    if isinstance(expected, dict):
        pairs = [(found.get(key), value) for key, value in expected.items()]
    elif isinstance(expected, list):
        pairs = list(zip(found, expected, strict=False))
    elif isinstance(expected, (float, np.ndarray)) and found is not None:
        if np.shape(found) != np.shape(expected) or not np.isfinite(found + expected).all():
            return np.inf
        return np.abs(np.subtract(found, expected)).max(initial=0) / np.abs(expected).max(initial=1)
    else:
        return 0.0 if found == expected else np.inf
    if len(found) != len(expected):
        return np.inf
    return max((difference(*pair) for pair in pairs), default=0.0)


def hours_a_minute(paths: Sequence[str], work: Callable[[], Any]) -> float:
    """Every step ends by fetching its results, so the device has finished when `work` has."""
    audio_s = sum(soundfile.info(path).duration for path in paths)
    start = time.perf_counter()
    work()
    return audio_s / 60 / (time.perf_counter() - start)


@contextmanager
def batches_on_the_cpu() -> Iterator[None]:
    with (
        patch.object(BatchedOnGpu, "gains_from_batches", True),
        patch.object(Dnsmos, "gains_from_batches", True),
    ):
        yield


def measure(
    case: Case, folder: Path, records: list[Record], batch_size: int, rehearse: bool
) -> tuple[float, list[str]]:
    """The difference from the CPU's results, and the further cells of the case's row."""
    with quiet_transformers():
        entry = {"name": case.metric, **case.build(folder, rehearse), **(case.options or {})}
    recipe: dict[str, Any] = {"metrics": [entry], "language": "en"}
    if case.step is None:
        own = load_recipe(EGS / "separate_metrics" / f"{case.metric}.yaml")
        recipe = {"metrics": [{**own.metrics[0], **entry}], "language": own.language}
        recipe["inputs"] = own.inputs

    def score(manifest: list[Record], use_gpu: bool) -> None:
        with tempfile.TemporaryDirectory() as cache:
            rows, _ = versa.score(
                recipe,
                manifest=manifest if case.step else None,
                use_gpu=use_gpu,
                batch_size=batch_size,
                num_workers=0,
                cache_folder=cache,
            )
        if errors := [row["errors"] for row in rows if "errors" in row]:
            raise RuntimeError(errors[0])

    expected = heard_in(lambda: score(records[:CHECKED_CLIPS], False))
    with batches_on_the_cpu() if rehearse else nullcontext():
        found = heard_in(lambda: score(records[:CHECKED_CLIPS], not rehearse))
        gap = difference(found.results, expected.results)
        if (step := case.step) is None:
            return gap, [str(found.largest), "", "", "checked only"]
        sides = ("pred", "gt") if case.metric in _BOTH_SIDES else ("pred",)
        paths = [record[side] for record in records for side in sides]

        def loop() -> None:
            with torch.inference_mode(), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for at in range(0, len(paths), batch_size):
                    batch = paths[at : at + batch_size]
                    step(found.model, [soundfile.read(path, dtype="float32")[0] for path in batch])

        # A GPU plans each new shape of convolution once, so a second pass is faster than any real
        # run. The two pad to different shapes, and the check has warmed up the rest for both.
        ours = hours_a_minute(paths, lambda: score(records, not rehearse))
        plain = hours_a_minute(paths, loop)
    verdicts = [_verdict(f"{ours / plain:.0%} of the loop", ours / plain >= LOOP_SHARE, rehearse)]
    if case.metric == "dnsmos":
        factor = ours / plain_dnsmos_speed(paths[: 1 if rehearse else 16])
        verdicts.append(
            _verdict(f"{factor:.0f} times the CPU's loop", factor >= DNSMOS_FACTOR, rehearse)
        )
    return gap, [str(found.largest), f"{ours:.3g}", f"{plain:.3g}", "; ".join(verdicts)]


def plain_dnsmos_speed(paths: Sequence[str]) -> float:
    dnsmos_scores(soundfile.read(paths[0])[0])
    return hours_a_minute(paths, lambda: [dnsmos_scores(soundfile.read(p)[0]) for p in paths])


def _verdict(figure: str, is_met: bool, rehearse: bool) -> str:
    return figure if rehearse else f"{figure}: {'met' if is_met else 'MISSED'}"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--batch_size", type=int, default=8)
    parser.add_argument("--clips", type=int, default=256, help="how many are timed, of 3 to 12 s")
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, at tiny sizes")
    given = parser.parse_args(arguments)
    if unknown := [name for name in given.names if name not in CASES]:
        parser.error(f"no model is called {unknown[0]!r}; choose from {', '.join(CASES)}")
    if min(given.batch_size, given.clips) < 1:
        parser.error("--batch_size and --clips must be at least 1")
    if given.rehearse:
        print("A rehearsal on the CPU, at tiny sizes: this measures no GPU, and tests no target.")
    elif torch.cuda.is_available():
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    else:
        parser.error("PyTorch finds no CUDA device. --rehearse runs this tool on the CPU")
    print(
        f"Speeds are hours of audio a minute. Targets: within {TOLERANCE:g} of the CPU's results, "
        f"{LOOP_SHARE:.0%} of the batched loop, and DNSMOS {DNSMOS_FACTOR} times the CPU's loop.\n"
    )
    print("| Model | Difference | Batch when checked | versa | Loop | Speed |\n" + "|---" * 6 + "|")
    failed = False
    with tempfile.TemporaryDirectory() as audio:
        shape = (CHECKED_CLIPS, 0.7, 1.2) if given.rehearse else (given.clips, 3, 12)
        records = write_clips(Path(audio), *shape)
        for name in given.names or CASES:
            case = CASES[name]
            if all_metrics()[case.metric].install_hint() or not find_spec(case.package):
                print(f"| {name} | skipped: its extra is not installed | | | | |")
                continue
            try:
                with tempfile.TemporaryDirectory() as folder:
                    gap, cells = measure(
                        case, Path(folder), records, given.batch_size, given.rehearse
                    )
                agreement = f"{gap:.1e}: {'same' if gap <= TOLERANCE else 'DIFFERS'}"
            except Exception as error:  # Time on a GPU is dear, so the other models still run.
                gap, agreement, cells = np.inf, f"FAILED: {reason_for(error)}", [""] * 4
            failed |= not gap <= TOLERANCE
            print(f"| {' | '.join([name, agreement, *cells])} |", flush=True)
            if not given.rehearse:
                unload_networks()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
