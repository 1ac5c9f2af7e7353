"""Compare versa's Harvest and CheapTrick with pyworld's on every recording under some folders.

    python -m tools.checks.world_agreement ../shared/data egs/sample

Each clip is analysed as `mcd_f0` does by default. A frame agrees if its voicing is the same and its
F0 within 0.1%. The exit status is 1 if fewer than 99.9% do. Times are CPU seconds.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np

from versa.dsp.kernels.cheaptrick import log_envelopes
from versa.dsp.kernels.harvest import harvest
from versa.errors import CannotScore
from versa.io.audio import Clip, Samples
from versa.io.decode import decode
from versa.models.pitch.world import WHOLE_CLIP_LIMIT_S, high_passed

SUFFIXES = (".flac", ".m4a", ".mp3", ".ogg", ".opus", ".sph", ".wav", ".webm")
FLOOR_HZ, CEILING_HZ, HOP_MS, FFT_SIZE = 40, 800, 5, 1024


@cache
def pyworld() -> Any:
    """Its compiled module alone: 0.3.5's `__init__` needs `pkg_resources`, now gone."""
    package = find_spec("pyworld")
    spec = package and PathFinder.find_spec("pyworld.pyworld", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("pyworld is not installed")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def recordings(folders: Sequence[str]) -> Iterator[tuple[Path, Clip]]:
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*")):
        if path.suffix in SUFFIXES:
            try:
                yield path, decode(path.read_bytes(), path.name).mean
            except CannotScore as error:
                print(f"{path}: left out: {error}")


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def compare(samples: Samples, rate: int) -> tuple[Samples, Samples, list[float]]:
    """F0's relative difference a frame, the envelopes' RMS difference in dB, and the four times."""
    ours, our_s = timed(harvest, samples, rate, FLOOR_HZ, CEILING_HZ)
    (theirs, _), their_s = timed(pyworld().harvest, samples, rate, FLOOR_HZ, CEILING_HZ, 1.0)
    f0_hz = theirs[::HOP_MS].copy()
    times_s = np.arange(len(f0_hz)) * HOP_MS / 1000
    logarithms, our_more_s = timed(log_envelopes, samples, rate, f0_hz, times_s, FFT_SIZE)
    envelopes, their_more_s = timed(
        pyworld().cheaptrick, samples, f0_hz, times_s, rate, fft_size=FFT_SIZE
    )
    errors_db = 10 / np.log(10) * (logarithms - np.log(envelopes))
    return (
        abs(ours - theirs) / np.maximum(abs(theirs), 1e-9),
        np.sqrt(np.mean(errors_db**2, axis=1)),
        [our_s, their_s, our_more_s, their_more_s],
    )


def main(folders: Sequence[str]) -> int:
    # Load the compiled code before anything is timed.
    compare(np.sin(np.arange(8000) / 10) * np.arange(8000), 16000)
    results = []
    for path, clip in recordings(folders):
        samples = clip.samples[: WHOLE_CLIP_LIMIT_S * clip.rate]
        results.append(compare(high_passed(samples * 32767, clip.rate), clip.rate))
        if wrong := np.count_nonzero(results[-1][0] > 1e-3):
            print(f"{path}: {wrong} of {len(results[-1][0])} frames differ", flush=True)
    f0, envelope_db = (np.concatenate([result[part] for result in results]) for part in (0, 1))
    seconds = np.sum([result[2] for result in results], axis=0)
    print(f"{len(results)} recordings: {np.mean(f0 <= 1e-3):.4%} of {len(f0)} frames agree")
    print(f"Envelopes differ by {envelope_db.mean():.1e} dB, and {envelope_db.max():.1e} at most")
    for name, (ours, theirs) in (("Harvest", seconds[:2]), ("CheapTrick", seconds[2:])):
        print(f"{name}: {ours:.1f} s against pyworld's {theirs:.1f} s, {theirs / ours:.1f} times")
    return int(np.mean(f0 <= 1e-3) < 0.999)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
