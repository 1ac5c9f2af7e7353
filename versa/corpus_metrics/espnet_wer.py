"""WER and CER with one of ESPnet's speech recognisers. `error_rates` defines them."""

from typing import Any

from numpy.typing import ArrayLike
from pydantic import PositiveInt

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import error_rates
from versa.errors import ModelUnavailable
from versa.models.asr.espnet_asr import espnet_recognizer, recognizer_weights
from versa.models.asr.transcriber import Transcriber
from versa.models.espnet import NO_S3PRL, PackedWeights
from versa.models.weights import uses_weights
from versa.text.normalizers import TextCleaner

_ADVICE = (
    "Give as model_tag an ESPnet recogniser that hears filter banks, such as "
    "pyf98/librispeech_conformer_hop_length160. The nearest without ESPnet is hubert_wer."
)


def _weights(model_tag: str, cache_dir: str | None) -> list[PackedWeights]:
    if model_tag == "default":
        raise ModelUnavailable(f"the public toolkit's default model {NO_S3PRL}. {_ADVICE}")
    return recognizer_weights(model_tag, _ADVICE, cache_dir)


@uses_weights(_weights)
@follows_conventions("espnet_wer")
def espnet_wer_setup(
    model_tag: str = "default",
    beam_size: PositiveInt = 5,
    text_cleaner: TextCleaner = "auto",
    use_gpu: bool = False,
    cache_dir: str | None = None,
) -> Transcriber:
    """Choose the recogniser. Its weights load when the first clip needs them.

    Args:
        model_tag: The name or folder of a 16 kHz ESPnet recogniser. `default`, the public
            toolkit's WavLM Conformer, is refused.
        beam_size: Width of the beam search.
        text_cleaner: As for `whisper_wer`.
        cache_dir: Where the model is downloaded, instead of the hub's cache.
    """
    recognizer = espnet_recognizer(_weights(model_tag, cache_dir), beam_size, use_gpu)
    return Transcriber(recognizer, text_cleaner)


def espnet_levenshtein_metric(
    model: Transcriber,
    pred_x: ArrayLike,
    ref_text: str,
    fs: int = 16000,
    cache_pred_text: str | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    """Transcribe `pred_x`, unless `cache_pred_text` is its transcript, and count the errors.

    Returns:
        `espnet_wer` and `espnet_cer` (0 or more, lower is better; None for an empty
        reference), their counts, both cleaned texts and the normaliser's name.
    """
    heard = model.transcribe(pred_x, fs, language, cache_pred_text)
    return error_rates("espnet", ref_text, heard, model.text_cleaner, language)
