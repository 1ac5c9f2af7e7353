"""ViSQOL v3: a predicted opinion score from the similarity of two auditory spectrograms.

The work is done by visqol-python, a port of Google's program (Chinen et al. 2020).
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from versa.conventions import follows_conventions
from versa.errors import CannotScore, did_you_mean
from versa.io.audio import Clip, require_duration, require_sound
from versa.io.files import user_path
from versa.io.pairs import require_coverage
from versa.models.base import Model
from versa.models.pairs import score_channels
from versa.models.weights import (
    HubWeights,
    PackagedWeights,
    Weights,
    find_weights,
    require_package,
    uses_weights,
)
from versa.notes import detail, note

AUDIO_RATE = 48000
SPEECH_RATE = 16000
MIN_DURATION_S = 1
# ViSQOL's alignment transforms the whole clip, and its search grows with the length squared.
MAX_DURATION_S = 120
WEIGHTS = PackagedWeights("visqol-python", "visqol/model", extra="visqol")

_MIN_SOUND_S = 0.25
_MODES = ("auto", "default", "speech", "speech_lattice")
_GOOGLE_FILES = {
    "general": "tcdaudio14_aacvopus_coresv_svrnsim_n.68_g.01_c1.model",
    "grid-search": "tcdaudio_aacvopus_coresv_grid_nu0.3_c126.237786175_g0.204475514639.model",
}
_CHOICES = f"The choices for model: {', '.join(_MODES)}, or the path of a libsvm model file."


@dataclass(frozen=True)
class Visqol(Model[tuple[Clip, Clip], float]):
    """Scores a prediction against its reference. `svr` is a custom mapping to opinion scores."""

    kind: ClassVar[str] = "visqol"
    libraries = ("ai-edge-litert", "numpy", "scipy", "visqol-python")
    resamples = False

    weights: Weights
    mode: str
    svr: Weights | None = None

    def load(self) -> Any:
        from visqol.api import VisqolApi

        # The library's warnings are about lengths and rates, which the row's notes cover.
        logging.getLogger("visqol").setLevel(logging.ERROR)
        api = VisqolApi()
        api.create(
            mode="audio" if self.mode == "default" else "speech",
            model_path=str(self.svr.path) if self.svr else None,
            # By default, the mapping would depend on which packages are installed.
            use_lattice_model=self.mode == "speech_lattice",
        )
        return api

    def compute(self, inputs: Sequence[tuple[Clip, Clip]]) -> list[float]:
        measure = self.network.measure_from_arrays
        try:
            return [float(measure(g.samples, p.samples, g.rate).moslqo) for p, g in inputs]
        except ValueError as error:
            raise CannotScore(f"ViSQOL cannot compare the pair: {error}") from error


@dataclass(frozen=True)
class VisqolByRate:
    """Both ViSQOL modes. Speech mode ignores audio above 8 kHz, and audio mode needs that band."""

    speech: Visqol
    audio: Visqol


def _own_weights(model: str) -> list[HubWeights]:
    is_file = model != "auto" and model not in _MODES and user_path(model).is_file()
    return [HubWeights(model, _CHOICES)] if is_file else []


@uses_weights(WEIGHTS, _own_weights)
@follows_conventions("visqol")
def visqol_setup(
    model: str = "auto", use_gpu: bool = False, speech_rate: int = 16000
) -> tuple[Visqol | VisqolByRate, int]:
    """Choose the mode. Returns the model and the sample rate at which it works.

    Args:
        model: `auto` picks `speech` for a reference at up to 16 kHz, and `default` otherwise.
            `default` is the audio mode, at 48 kHz. `speech` is the speech mode with the exponential
            mapping to MOS; `speech_lattice` has the mapping that Google's command uses.
            The path of a libsvm model file gives the audio mode with that regression.
        speech_rate: The sample rate of the speech modes. Google's command does not resample.
    """
    if not SPEECH_RATE <= speech_rate <= AUDIO_RATE:
        raise ValueError(f"speech_rate must be from 16000 to 48000, not {speech_rate}")
    if speech_rate != SPEECH_RATE and not model.startswith("speech"):
        raise ValueError(f"speech_rate does not apply to the model {model!r}")
    weights = WEIGHTS.fetch()
    if model == "speech_lattice":
        require_package("ai-edge-litert", extra="visqol")
    if model == "auto":
        return VisqolByRate(Visqol(weights, "speech"), Visqol(weights, "default")), AUDIO_RATE
    if model in _MODES:
        return Visqol(weights, model), AUDIO_RATE if model == "default" else speech_rate
    if model in _GOOGLE_FILES:
        raise ValueError(
            f"the model {model!r} does not come with visqol-python. Download "
            f"model/{_GOOGLE_FILES[model]} from github.com/google/visqol, and give its path."
        )
    if not user_path(model).is_file():
        raise ValueError(f"unknown model {model!r}.{did_you_mean(model, _MODES)} {_CHOICES}")
    return Visqol(weights, "default", find_weights(model, _CHOICES)), AUDIO_RATE


@follows_conventions("visqol")
def visqol_metric(
    model: Visqol | VisqolByRate,
    api_fs: int,
    pred_x: ArrayLike,
    gt_x: ArrayLike,
    fs: int,
    whole_clip: bool = True,
) -> dict[str, Any]:
    """`visqol`, the predicted rating: 1 to 5, higher is better. A row also gets `visqol_mode`.

    Args:
        whole_clip: Give no score if one clip has sound past the ends of the other, which this
            measure would hardly notice.

    Raises:
        CannotScore: Either clip is silent, under 1 s or over 120 s, or the lengths differ too much.
    """
    if isinstance(model, VisqolByRate):
        model, api_fs = (model.audio, api_fs) if fs > SPEECH_RATE else (model.speech, SPEECH_RATE)
    detail("visqol_mode", "audio" if model.mode == "default" else "speech")
    return score_channels(partial(_visqol, model, api_fs, whole_clip), pred_x, gt_x, fs)


def _visqol(model: Visqol, rate: int, whole_clip: bool, pred: Clip, gt: Clip) -> dict[str, float]:
    require_scorable(pred, gt)
    require_coverage(pred, gt, whole_clip)
    # The audio mode's top band lies under 22.05 kHz, so CD audio fills every band.
    if gt.rate < (44100 if model.mode == "default" else SPEECH_RATE):
        note(f"the pair is at {gt.rate} Hz, so ViSQOL's top bands are empty and count as a match")
    return {"visqol": model.one((pred.resampled(rate), gt.resampled(rate)))}


def require_scorable(pred: Clip, gt: Clip) -> None:
    for clip, side in ((gt, "reference"), (pred, "prediction")):
        require_duration(clip, side, MIN_DURATION_S, MAX_DURATION_S)
        require_sound(clip, side, _MIN_SOUND_S)
