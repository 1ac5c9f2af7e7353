"""How far the main kernels are from the processor's float32 peak, on one thread.

    python -m tools.speed.kernels

The peak is the best that NumPy, PyTorch or oneDNN makes of a large matrix product. A multiplication
and an addition count as two operations, or as four in float64, of which a register holds half as
many. Each time is the least of seven, in CPU time.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

SPEECH = Path(__file__).resolve().parents[2] / "egs/sample/gt"

_SIDE = 1536

# A name, its operations and its seconds.
Kernel = tuple[str, float, float]


def seconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(7):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def matrix_product() -> Kernel:
    import torch

    tensor = torch.rand(_SIDE, _SIDE)
    array = tensor.numpy()
    products = [lambda: tensor @ tensor, lambda: array @ array]
    # On an AMD processor, the other two may leave AVX-512 unused.
    if torch.backends.mkldnn.is_available():
        packed = tensor.to_mkldnn()
        products.append(lambda: torch.nn.functional.linear(packed, packed))
    return "Matrix product", 2 * _SIDE**3, min(map(seconds, products))


def speech(rate: int) -> Any:
    import numpy as np

    from versa.io.sources import AudioFile

    files = sorted(SPEECH.iterdir())
    return np.concatenate([AudioFile(str(file)).read().at(rate) for file in files])


def harvest_sums() -> list[Kernel]:
    """The sums that stand for WORLD's FFTs, on 10 s of the bundled speech."""
    import numpy as np

    from versa.dsp.kernels import harvest_refinement
    from versa.dsp.kernels.harvest import harvest

    analyse = partial(harvest, speech(16000)[:160_000], 16000, 40, 800)
    read = harvest_refinement._read
    with patch.object(harvest_refinement, "_read", wraps=read) as watched:
        analyse()
    arguments = watched.call_args.args
    setups, bounds = arguments[3:5]
    # For each sample of half a window: 12 operations to fold, and 8 for each of six harmonics.
    operations = 2 * (12 + 6 * 8) * float((setups[:, 0] + 1) @ np.diff(bounds))
    return [
        ("Harvest's sums over harmonics", operations, seconds(lambda: read(*arguments))),
        ("All of Harvest, counting only those sums", operations, seconds(analyse)),
    ]


def dnsmos_convolutions() -> list[Kernel]:
    """The first four of P.835, on one window of the bundled speech."""
    import torch

    import versa
    from versa.models.quality.dnsmos_design import RATE, WINDOW_SAMPLES

    network = versa.dnsmos_setup().network[0]
    maps, _ = network.spectrogram(speech(RATE)[:WINDOW_SAMPLES].astype("float32"))
    values, dense, done, dense_s = torch.tensor(maps).permute(2, 0, 1)[None], 0, 0, 0.0
    for layer in network.design.stages[0].layers:
        kernel, bias = map(torch.tensor, layer)
        values = values.contiguous(memory_format=torch.channels_last)
        convolve = partial(torch.nn.functional.conv2d, values, kernel, bias, padding=1)
        for_each_value = 2 * kernel[:, 0].numel()
        dense += for_each_value * values.numel()
        done += for_each_value * int(values.count_nonzero())
        dense_s += seconds(convolve)
        values = convolve().relu()
    ours_s = seconds(lambda: network.stacks[0].rows(maps, 0, len(maps) // 2))
    return [
        ("DNSMOS's convolutions, dense, in PyTorch", dense, dense_s),
        ("The same without the zeros, counted as if dense", dense, ours_s),
        (f"The same, counting the {done / dense:.0%} that is done", done, ours_s),
    ]


def whisper_encoder() -> Kernel:
    import numpy as np

    from versa.models.asr.faster_whisper import faster_whisper_model

    model = faster_whisper_model("openai/whisper-base")
    config, network = model.weights.config(), model.network
    width, bands, frames = config["d_model"], config["num_mel_bins"], config["max_source_positions"]
    front = 3 * width * (2 * frames * bands + frames * width)
    layer = frames * width * (4 * width + 2 * config["encoder_ffn_dim"] + 2 * frames)
    features = np.random.default_rng(0).uniform(-1, 1, (bands, 2 * frames)).astype(np.float32)
    operations = 2 * (front + config["encoder_layers"] * layer)
    return "whisper-base's encoder", operations, seconds(lambda: network.encode(features))


def main() -> None:
    # Before any library is imported.
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")})
    kernels = [matrix_product(), *harvest_sums(), *dnsmos_convolutions(), whisper_encoder()]
    peak = kernels[0][1] / kernels[0][2]
    print("| Kernel | Time | GFLOP/s | Of the peak |\n|---|---|---|---|")
    for name, operations, time_s in kernels:
        speed = operations / time_s
        print(f"| {name} | {time_s:.3f} s | {speed / 1e9:.0f} | {speed / peak:.0%} |")


if __name__ == "__main__":
    main()
