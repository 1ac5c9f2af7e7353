"""The error rate between a written transcript and what Whisper hears, in mixed tokens.

Traditional Chinese is folded to Simplified. Each Chinese character is then a token, and so is each
lower-cased word of any other script, so one rate serves English, Chinese and a mix of the two.
"""

from typing import Any

import regex
from numpy.typing import ArrayLike
from pydantic import PositiveInt

from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.models.asr.faster_whisper import ComputeType, FasterWhisper, faster_whisper_model
from versa.models.runtime import Precision
from versa.text.edits import word_edits
from versa.text.language import language_code, split_han
from versa.text.normalizers import Normalizer

_DEFAULT_WHISPER = "openai/whisper-base"
_fold = Normalizer("chinese_folded", unspaced=False)


def transcript_wer_setup(
    model_tag: str = "default",
    beam_size: PositiveInt = 5,
    compute_type: ComputeType = "float32",
    cache_dir: str | None = None,
    use_gpu: bool = False,
    precision: Precision = "exact",
) -> FasterWhisper:
    """Choose the recogniser.

    Args:
        model_tag: A size, or the name or folder of a CTranslate2 or Transformers Whisper;
            `default` is `openai/whisper-base`.
        beam_size: Width of the beam search.
        compute_type: CTranslate2's precision, such as `float32`, `float16` or `int8`.
        cache_dir: Where the model is downloaded and converted, instead of the usual caches.
    """
    name = _DEFAULT_WHISPER if model_tag == "default" else model_tag
    return faster_whisper_model(name, use_gpu, beam_size, compute_type, cache_dir, precision)


def transcript_wer_batch(
    model: FasterWhisper, pred_x: ArrayLike, fs: int, language: str | None = None
) -> list[Any]:
    return [(model, (Clip.of(pred_x, fs), language_code(language)))]


def transcript_wer_metric(
    model: FasterWhisper, pred_x: ArrayLike, fs: int, ref_text: str, language: str | None = None
) -> dict[str, Any]:
    """`asr_wer` (0 or more, lower is better; 1 if nothing is heard), its counts and what was heard.

    Raises:
        CannotScore: The transcript has no words.
    """
    reference = mixed_tokens(ref_text)
    if not reference:
        raise CannotScore("the transcript has no words", code="empty_text", side="text")
    heard = model.transcribe(Clip.of(pred_x, fs), language)["text"]
    edits = word_edits(" ".join(reference), " ".join(mixed_tokens(heard)))
    return {
        "asr_wer": edits.rate,
        "asr_errors": edits.errors,
        "asr_ref_tokens": edits.reference_length,
        "asr_hyp_text": heard,
    }


def mixed_tokens(text: str) -> list[str]:
    """The tokens over which errors are counted.

    >>> mixed_tokens("這個App, it's OK")
    ['这', '个', 'app', 'it', 's', 'ok']
    """
    return split_han(regex.findall(r"\w+", _fold(text)))
