"""The ECAPA-TDNN head of UniSpeech's speaker models, for inference, on the checkpoint's tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from versa.models.padding import within

_DILATIONS = {"layer2": 2, "layer3": 3, "layer4": 4}
_RES2_SLICES = 8


@dataclass(frozen=True)
class EcapaHead:
    """The head's layers.

    Signals are (clips, channels, frames); the mask `own` is False in padding.
    """

    tensors: Mapping[str, Tensor]

    def __call__(self, layers: Sequence[Tensor], counts: Sequence[int]) -> Tensor:
        """The speaker embeddings, from every encoder layer's states and each clip's frame count."""
        shares = self.tensors["feature_weight"].softmax(dim=0)
        mixed = torch.zeros_like(layers[0])
        for share, states in zip(shares, layers, strict=True):
            mixed += share * states
        own = within(counts, mixed.shape[1], mixed.device)[:, None]
        x = mixed.new_zeros(mixed.transpose(1, 2).shape)
        for row, count in enumerate(counts):
            x[row, :, :count] = functional.instance_norm(mixed[row, :count].T[None] + 1e-6)[0]
        x = self._unit("layer1", x)
        outputs = []
        for name, dilation in _DILATIONS.items():
            x = x + self._block(name, x, own, dilation)
            outputs.append(x)
        pooled = self._pool(self._convolve("conv", torch.cat(outputs, dim=1)).relu(), own)
        return self._linear("linear", self._normalize("bn", pooled))

    def _block(self, name: str, x: Tensor, own: Tensor, dilation: int) -> Tensor:
        slices = list(self._unit(f"{name}.Conv1dReluBn1", x).chunk(_RES2_SLICES, dim=1))
        res2 = f"{name}.Res2Conv1dReluBn"
        for index in range(_RES2_SLICES - 1):
            fed = slices[index] + slices[index - 1] if index else slices[0]
            convolved = self._convolve(f"{res2}.convs.{index}", fed * own, dilation)
            slices[index] = self._normalize(f"{res2}.bns.{index}", convolved.relu())
        x = self._unit(f"{name}.Conv1dReluBn2", torch.cat(slices, dim=1))
        mean = (x * own).sum(dim=2) / own.sum(dim=2)
        squeezed = self._linear(f"{name}.SE_Connect.linear1", mean).relu()
        return x * self._linear(f"{name}.SE_Connect.linear2", squeezed).sigmoid()[..., None]

    def _pool(self, x: Tensor, own: Tensor) -> Tensor:
        hidden = self._convolve("pooling.linear1", x).tanh()
        attention = self._convolve("pooling.linear2", hidden).where(own, -torch.inf).softmax(dim=2)
        mean = (attention * x).sum(dim=2)
        variance = (attention * x**2).sum(dim=2) - mean**2
        return torch.cat([mean, variance.clamp(min=1e-9).sqrt()], dim=1)

    def _unit(self, name: str, x: Tensor) -> Tensor:
        return self._normalize(f"{name}.bn", self._convolve(f"{name}.conv", x).relu())

    def _convolve(self, name: str, x: Tensor, dilation: int = 1) -> Tensor:
        weight, bias = self._parts(name, "weight", "bias")
        return functional.conv1d(x, weight, bias, padding="same", dilation=dilation)

    def _normalize(self, name: str, x: Tensor) -> Tensor:
        mean, variance, weight, bias = self._parts(
            name, "running_mean", "running_var", "weight", "bias"
        )
        return functional.batch_norm(x, mean, variance, weight, bias)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self._parts(name, "weight", "bias"))

    def _parts(self, name: str, *parts: str) -> list[Tensor]:
        return [self.tensors[f"{name}.{part}"] for part in parts]
