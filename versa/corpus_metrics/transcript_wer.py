"""The error rate between a written transcript and Whisper's transcript, in mixed tokens.

Both texts go through the `auto` normaliser. Each Chinese character is then a token, and so is each
word of a spaced script, so one rate serves English, Chinese and a mix of the two.
"""

from typing import Any

from numpy.typing import ArrayLike
from pydantic import PositiveInt

from versa.corpus_metrics.error_rates import rate_and_counts
from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.models.asr.faster_whisper import (
    ComputeType,
    FasterWhisper,
    faster_whisper_model,
    faster_whisper_weights,
)
from versa.models.runtime import Precision
from versa.models.weights import HubWeights, uses_weights
from versa.text.edits import word_edits
from versa.text.language import language_code, split_han
from versa.text.no_transcript import require_transcript
from versa.text.normalizers import choose_normalizer
from versa.text.plain import to_simplified

_DEFAULT_WHISPER = "openai/whisper-base"


def _weights(model_tag: str, cache_dir: str | None) -> HubWeights:
    name = _DEFAULT_WHISPER if model_tag == "default" else model_tag
    return faster_whisper_weights(name, cache_dir)


@uses_weights(_weights)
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
    name = _weights(model_tag, cache_dir).tag
    return faster_whisper_model(name, use_gpu, beam_size, compute_type, cache_dir, precision)


def transcript_wer_batch(
    model: FasterWhisper, pred_x: ArrayLike, fs: int, language: str | None = None
) -> list[Any]:
    return [(model, (Clip.of(pred_x, fs), language_code(language)))]


def transcript_wer_metric(
    model: FasterWhisper, pred_x: ArrayLike, fs: int, ref_text: str, language: str | None = None
) -> dict[str, Any]:
    """The error rate `asr_wer` (lower is better; 1 if nothing is recognised), counts and texts.

    Raises:
        CannotScore: `ref_text` has no words.
    """
    require_transcript(ref_text)
    if not mixed_tokens(ref_text, "", language)[0]:
        raise CannotScore("the transcript has no words", code="empty_text", side="text")
    heard = model.transcribe(Clip.of(pred_x, fs), language)
    reference, hypothesis = mixed_tokens(ref_text, heard["text"], language, heard["language"])
    words = {"asr_ref_words": " ".join(reference), "asr_hyp_words": " ".join(hypothesis)}
    edits = word_edits(*words.values())
    return {
        **rate_and_counts("asr_wer", edits),
        **words,
        "asr_errors": edits.errors,
        "asr_ref_tokens": edits.reference_length,
        "asr_hyp_text": heard["text"],
    }


def mixed_tokens(
    reference: str, hypothesis: str, language: str | None = None, detected: str | None = None
) -> tuple[list[str], list[str]]:
    """The tokens of both texts, over which errors are counted.

    >>> mixed_tokens("這2個App", "这两个 app")
    (['这', '二', '个', 'app'], ['这', '二', '个', 'app'])
    """
    normalize = choose_normalizer("auto", language, reference, detected)
    expected, heard = normalize.word_pair(to_simplified(reference), to_simplified(hypothesis))
    return split_han(expected), split_han(heard)
