"""Voice activity: where Silero VAD detects speech."""

import math
from typing import Any

from numpy.typing import ArrayLike

from versa.io.audio import Clip
from versa.models.vad import SILERO_WEIGHTS, SileroVad
from versa.models.weights import uses_weights

_WINDOW_S = 0.032


@uses_weights(SILERO_WEIGHTS)
def vad_model_setup(
    threshold: float = 0.5,
    min_speech_duration_ms: float = 250,
    max_speech_duration_s: float = math.inf,
    min_silence_duration_ms: float = 100,
    speech_pad_ms: float = 30,
    use_gpu: bool = False,
) -> SileroVad:
    """Choose what counts as speech. The weights come with the installation.

    Args:
        threshold: The probability at which speech starts.
        min_speech_duration_ms: Shorter stretches are dropped.
        max_speech_duration_s: Longer stretches are split.
        min_silence_duration_ms: Shorter pauses do not end a stretch.
        speech_pad_ms: Added to both ends of each stretch.
    """
    if not 0 < threshold < 1:
        raise ValueError(f"threshold must be between 0 and 1, not {threshold}")
    for name, value in (
        ("min_speech_duration_ms", min_speech_duration_ms),
        ("min_silence_duration_ms", min_silence_duration_ms),
        ("speech_pad_ms", speech_pad_ms),
    ):
        if not 0 <= value < math.inf:
            raise ValueError(f"{name} must be 0 or more, not {value}")
    shortest_s = _WINDOW_S + 2 * speech_pad_ms / 1000
    if not max_speech_duration_s > shortest_s:
        raise ValueError(
            f"max_speech_duration_s must be above {shortest_s:g}, not {max_speech_duration_s}"
        )
    return SileroVad(
        SILERO_WEIGHTS.fetch(),
        threshold,
        min_speech_duration_ms,
        None if math.isinf(max_speech_duration_s) else max_speech_duration_s,
        min_silence_duration_ms,
        speech_pad_ms,
    )


def vad_metric(model: SileroVad, pred_x: ArrayLike, fs: int) -> dict[str, Any]:
    """`vad_info`, the stretches of speech, and `vad_speech_share`, from 0 to 1.

    The share is `vad_speech_s` over `vad_duration_s`. Silence has no stretches and a share of 0.
    """
    clip = Clip.of(pred_x, fs, "the prediction")
    segments = model.one(clip)
    speech_s = min(math.fsum(each["end"] - each["start"] for each in segments), clip.duration_s)
    return {
        "vad_info": segments,
        "vad_speech_share": speech_s / clip.duration_s,
        "vad_speech_s": speech_s,
        "vad_duration_s": clip.duration_s,
    }
