"""The two DNSMOS networks in PyTorch, with the weights of their ONNX files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch.nn import functional

from versa.dsp.mel import mel_filters

_RATE, _FRAME, _HOP = 16000, 320, 160
_FRAMES_PER_SECOND = 100
_WINDOW_SECONDS = 9
_P808_FFT, _P808_BANDS = 321, 120
# Four 3x3 convolutions see four frames to each side; pooling then halves the frame rate.
_TRUNK_LAYERS = _REACH = 4
_POOLED_REACH = _REACH // 2

Scores = list[list[float]]


class _ConvolutionStack:
    """3x3 convolutions, some followed by pooling, then a global maximum and dense layers."""

    def __init__(self, onnx_file: Path, device: str, bfloat16_layers: range = range(0)) -> None:
        graph = onnx.load(onnx_file).graph
        self._tensors = tensors = {
            stored.name: torch.tensor(onnx.numpy_helper.to_array(stored), device=device)
            for stored in graph.initializer
        }
        nodes = list(graph.node)
        self._layers: list[tuple[torch.Tensor, torch.Tensor, bool]] = []
        for index, node in enumerate(nodes):
            if node.op_type == "Conv" and len(node.input) == 3:
                dtype = torch.bfloat16 if len(self._layers) in bfloat16_layers else torch.float32
                kernel, bias = (tensors[name].to(dtype) for name in node.input[1:])
                kernel = kernel.to(memory_format=torch.channels_last)
                self._layers.append((kernel, bias, nodes[index + 2].op_type == "MaxPool"))
        matrices, biases = (
            [tensors[n.input[1]] for n in nodes if n.op_type == op and n.input[1] in tensors]
            for op in ("MatMul", "Add")
        )
        self._dense = list(zip(matrices, biases, strict=True))

    def _convolve(self, maps: torch.Tensor, layers: slice) -> torch.Tensor:
        for kernel, bias, pooled in self._layers[layers]:
            maps = _convolution(maps.to(kernel.dtype), kernel, bias)
            # Pooling and ReLU commute, and this order leaves a quarter of the values to clip.
            maps = (functional.max_pool2d(maps, 2) if pooled else maps).relu_()
        return maps

    def _finish(self, maps: torch.Tensor, first_layer: int) -> Scores:
        values = self._convolve(maps, slice(first_layer, None)).amax(dim=(2, 3))
        for index, (matrix, bias) in enumerate(self._dense):
            values = (values.relu() if index else values) @ matrix + bias
        # Not arrays: each one kept would pin a megabyte of freed heap, and an hour has thousands.
        return values.tolist()


class P835Network(_ConvolutionStack):
    """Raw SIG, BAK and OVRL, a row for each 9.01 s window."""

    def __init__(self, onnx_file: Path, device: str, bfloat16: bool) -> None:
        # Rounding the first layer's input, or the cheap last layers, would cost most accuracy.
        super().__init__(onnx_file, device, range(1, _TRUNK_LAYERS) if bfloat16 else range(0))
        kernels = [self._tensors[f"time2freq/stft-{part}/kernel:0"] for part in ("real", "imag")]
        self._fourier = torch.cat(kernels)[..., 0].T.contiguous()

    @torch.inference_mode()
    def score_batch(self, windows: torch.Tensor) -> Scores:
        """Each window whole, in one batch: what suits a GPU."""
        return self._finish(self._trunk(windows.unfold(1, _FRAME, _HOP)), _TRUNK_LAYERS)

    @torch.inference_mode()
    def score_overlapping(self, audio: torch.Tensor, starts_s: Sequence[int]) -> Scores:
        """One clip's windows, by their rising starts, with each second's trunk computed once."""
        frames = audio[None].unfold(1, _FRAME, _HOP)
        seconds: dict[int, torch.Tensor] = {}
        scores = []
        for start in starts_s:
            seconds = {
                second: seconds[second] if second in seconds else self._second(frames, second)
                for second in range(start, start + _WINDOW_SECONDS)
            }
            window = torch.cat(list(seconds.values()), dim=2)
            # Alone, a window sees padding past its edges and not its neighbours: redo those frames.
            own = frames[0, start * _FRAMES_PER_SECOND :][: _WINDOW_SECONDS * _FRAMES_PER_SECOND]
            head, tail = self._trunk(torch.stack([own[: 2 * _REACH], own[-2 * _REACH :]]))
            window[0, :, :_POOLED_REACH] = head[:, :_POOLED_REACH]
            window[0, :, -_POOLED_REACH:] = tail[:, -_POOLED_REACH:]
            scores += self._finish(window, _TRUNK_LAYERS)
        return scores

    def _second(self, frames: torch.Tensor, second: int) -> torch.Tensor:
        first = second * _FRAMES_PER_SECOND
        lead = min(first, _REACH)
        pooled = self._trunk(frames[:, first - lead : first + _FRAMES_PER_SECOND + _REACH])
        return pooled[:, :, lead // 2 : (lead + _FRAMES_PER_SECOND) // 2]

    def _trunk(self, frames: torch.Tensor) -> torch.Tensor:
        log_power = _power(frames, self._fourier).clamp(min=1e-12).log10()
        return self._convolve(log_power[:, None], slice(_TRUNK_LAYERS))


class P808Network(_ConvolutionStack):
    """The opinion score of each 9.01 s window, from its mel spectrogram as librosa makes it."""

    def __init__(self, onnx_file: Path, device: str) -> None:
        super().__init__(onnx_file, device)
        basis = np.fft.rfft(np.diag(np.hanning(_P808_FFT + 1)[:-1]))
        self._fourier, self._filters = (
            torch.tensor(matrix, dtype=torch.float32, device=device)
            for matrix in (
                np.hstack([basis.real, basis.imag]),
                mel_filters(_RATE, _P808_FFT, _P808_BANDS),
            )
        )

    @torch.inference_mode()
    def score_batch(self, windows: torch.Tensor) -> Scores:
        padded = functional.pad(windows[:, :-_HOP], (_P808_FFT // 2,) * 2)
        mel = _power(padded.unfold(1, _P808_FFT, _HOP), self._fourier) @ self._filters
        mel_db = 10 * mel.clamp(min=1e-10).log10()
        below_peak_db = (mel_db - mel_db.amax(dim=(1, 2), keepdim=True)).clamp(min=-80)
        return self._finish(below_peak_db[:, None] / 40 + 1, 0)


def _power(frames: torch.Tensor, fourier: torch.Tensor) -> torch.Tensor:
    real, imaginary = (frames @ fourier).chunk(2, dim=-1)
    return real.square() + imaginary.square()


def _convolution(maps: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    if maps.shape[1] > 1:
        return functional.conv2d(maps, kernel, bias, padding=1)
    # From one channel a matrix product is several times faster, and it leaves the channels last,
    # as the later layers want them.
    patches = functional.pad(maps[:, 0], (1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1).flatten(3)
    with_ones = functional.pad(patches, (0, 1), value=1)
    return (with_ones @ torch.cat([kernel.flatten(1).T, bias[None]])).permute(0, 3, 1, 2)
