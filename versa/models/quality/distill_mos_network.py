"""Distill-MOS's convolutions, without the work on the silence that pads a short clip."""

import torch

# Six layers see six frames to each side, and the last keeps every second frame.
_REACH, _STRIDE = 6, 2


class SilenceSkipping(torch.nn.Module):
    """Gives the output of `convolutions`, but computes one silent frame and repeats it."""

    def __init__(self, convolutions: torch.nn.Module) -> None:
        super().__init__()
        self.convolutions = convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        """Spectra are (windows, parts, bins, frames), with an even number of frames."""
        frames = spectra.shape[-1]
        silent = int((spectra == 0).flatten(0, 2).all(dim=0).flip(0).cumprod(0).sum())
        # Keep one frame whose receptive field reaches neither the sound nor the window's end.
        skipped = max(0, silent - 2 * _REACH - _STRIDE) // _STRIDE
        kept = spectra[..., : frames - _STRIDE * skipped]
        maps = self.convolutions(kept.contiguous(memory_format=torch.channels_last))
        end = maps.shape[-1] - _REACH // _STRIDE
        repeated = maps[..., end - 1 : end].expand(-1, -1, -1, skipped)
        return torch.cat([maps[..., :end], repeated, maps[..., end:]], dim=-1)
