"""WER and CER with Whisper on faster-whisper. `error_rates` defines them."""

from pydantic import PositiveInt

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.models.asr.faster_whisper import (
    ComputeType,
    faster_whisper_model,
    faster_whisper_weights,
)
from versa.models.asr.transcriber import Decoding, Transcriber
from versa.models.runtime import Precision
from versa.models.weights import uses_weights
from versa.text.normalizers import TextCleaner


@uses_weights(faster_whisper_weights)
@follows_conventions("fwhisper_wer")
def fwhisper_wer_setup(
    model_tag: str = "default",
    beam_size: PositiveInt = 5,
    batch_size: PositiveInt = 1,
    compute_type: ComputeType = "float32",
    text_cleaner: TextCleaner = "auto",
    use_gpu: bool = False,
    cache_dir: str | None = None,
    precision: Precision = "exact",
    decoding: Decoding = "checked",
) -> Transcriber:
    """Choose the recogniser. Its weights load when the first clip needs them.

    Args:
        model_tag: A size (`default` is `large-v3`), or the name or folder of a CTranslate2 or
            Transformers Whisper. A Transformers one is converted once.
        beam_size: Width of the beam search.
        batch_size: Accepted for the public toolkit's recipes; it has no effect.
        compute_type: CTranslate2's precision, such as `float32`, `float16` or `int8`.
        text_cleaner: `auto`, `whisper_basic`, `whisper_en`, `seed_tts`, `f5_tts` or `none`.
        cache_dir: Where the model is downloaded and converted, instead of the usual caches.
        decoding: `checked` decodes again if Whisper skipped or invented speech; `plain` does not.
    """
    recognizer = faster_whisper_model(
        model_tag, use_gpu, beam_size, compute_type, cache_dir, precision
    )
    return Transcriber(recognizer, text_cleaner, decoding)


fwhisper_levenshtein_metric = levenshtein_metric("fwhisper")
