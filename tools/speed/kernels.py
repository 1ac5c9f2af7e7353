"""How far the main kernels are from the processor's float32 peak, on one thread.

    python -m tools.speed.kernels

The peak is the best that NumPy or PyTorch makes of a large matrix product. A multiplication and
an addition count as two operations. Each time is the least of three, in CPU time.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

SPEECH = Path(__file__).resolve().parents[2] / "egs/sample/gt"

_SIDE = 1536

# A name, its operations and its seconds.
Kernel = tuple[str, float, float]


def seconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def matrix_product() -> Kernel:
    import torch

    tensor = torch.rand(_SIDE, _SIDE)
    array = tensor.numpy()
    best = min(seconds(lambda: tensor @ tensor), seconds(lambda: array @ array))
    return "Matrix product", 2 * _SIDE**3, best


def dnsmos_convolutions() -> list[Kernel]:
    """The first four of P.835, on one window of the bundled speech."""
    import numpy as np
    import torch

    import versa
    from versa.io.sources import AudioFile
    from versa.models.quality.dnsmos_design import RATE, WINDOW_SAMPLES

    clips = (AudioFile(str(file)).read().at(RATE) for file in sorted(SPEECH.iterdir()))
    network = versa.dnsmos_setup().network[0]
    maps, _ = network.spectrogram(np.concatenate([*clips], dtype=np.float32)[:WINDOW_SAMPLES])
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
    kernels = [matrix_product(), *dnsmos_convolutions(), whisper_encoder()]
    peak = kernels[0][1] / kernels[0][2]
    print("| Kernel | Time | GFLOP/s | Of the peak |\n|---|---|---|---|")
    for name, operations, time_s in kernels:
        speed = operations / time_s
        print(f"| {name} | {time_s:.3f} s | {speed / 1e9:.0f} | {speed / peak:.0%} |")


if __name__ == "__main__":
    main()
