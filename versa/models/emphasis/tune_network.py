"""The built-in detector's recurrent networks, which read a sentence in both directions.

Focus shows as much in what follows a word as in the word itself, so no word is judged alone.
tools/emphasis fits the weights, which have format 2.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from versa.errors import ModelUnavailable
from versa.models.emphasis.contours import Track
from versa.models.emphasis.cue_network import CueNetwork
from versa.models.emphasis.cues import Measured, Table, softly_clipped, surplus

FORMAT = 2

_UNITS = 32
# The cue network does better on a sentence's last word, which has no pitch contour after it.
_SHARE_OF_CUES = 0.3


class Member(torch.nn.Module):
    """One network: maps a (sentences, words, inputs) tensor to each word's log odds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.word = torch.nn.Linear(width, _UNITS)
        self.sentence = torch.nn.GRU(_UNITS, _UNITS, batch_first=True, bidirectional=True)
        self.hidden = torch.nn.Linear(3 * _UNITS, _UNITS)
        self.output = torch.nn.Linear(_UNITS, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        words = torch.relu(self.word(inputs))
        in_context = torch.cat([words, self.sentence(words)[0]], dim=-1)
        return self.output(torch.relu(self.hidden(in_context)))[..., 0]


@dataclass(frozen=True)
class TuneNetwork:
    """The mean of its members' log odds, blended with those of the cue network."""

    cues: CueNetwork
    expectation: Table
    mean: Track
    scale: Track
    threshold: float
    members: torch.nn.ModuleList

    @classmethod
    def read(cls, path: Path, cues: CueNetwork) -> "TuneNetwork":
        with np.load(path) as file:
            stored = {name: file[name].astype(np.float64) for name in file}
        if (found := stored.pop("format", None)) != FORMAT:
            raise ModelUnavailable(f"{path} has format {found:g}, not {FORMAT}")
        expectation, mean, scale = map(stored.pop, ("expectation", "mean", "scale"))
        threshold = float(stored.pop("threshold"))
        # Build the networks on the meta device, so that no random numbers are drawn.
        with torch.device("meta"):
            count = len({name.partition(".")[0] for name in stored})
            members = torch.nn.ModuleList(Member(len(mean)) for _ in range(count))
        members.load_state_dict({n: torch.from_numpy(v) for n, v in stored.items()}, assign=True)
        return cls(cues, expectation, mean, scale, threshold, members)

    def write(self, path: Path) -> None:
        arrays: dict[str, Any] = {n: v.half().numpy() for n, v in self.members.state_dict().items()}
        arrays |= {
            name: getattr(self, name) for name in ("expectation", "mean", "scale", "threshold")
        }
        np.savez_compressed(path, format=FORMAT, **arrays)

    def margins(self, measured: Measured) -> Track:
        """Each word's log odds of being emphasised, minus the threshold's log odds."""
        inputs = softly_clipped((inputs_of(measured, self.expectation) - self.mean) / self.scale)
        with torch.no_grad():
            log_odds = [member(torch.from_numpy(inputs[None]))[0] for member in self.members]
        tune, cues = torch.stack(log_odds).mean(dim=0).numpy(), self.cues.margins(measured)
        return (1 - _SHARE_OF_CUES) * tune + _SHARE_OF_CUES * cues - self.threshold


def inputs_of(measured: Measured, expectation: Table) -> Table:
    """The networks' inputs: the acoustic measurements first, and `places` last."""
    beyond = surplus(measured, expectation)
    acoustic = [measured.cues, beyond, beyond - beyond.max(axis=0), measured.shapes]
    return np.column_stack([*acoustic, measured.surroundings, measured.places])
