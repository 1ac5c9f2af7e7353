"""WER and CER with one of ESPnet's speech recognisers. `error_rates` defines them."""

from pydantic import PositiveInt

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.errors import ModelUnavailable
from versa.models.asr.espnet_asr import espnet_recognizer, recognizer_weights
from versa.models.asr.transcriber import Transcriber
from versa.models.espnet import NO_S3PRL, PackedWeights
from versa.models.weights import uses_weights
from versa.text.normalizers import TextCleaner

_ADVICE = (
    "Give as model_tag an ESPnet recogniser with filter-bank input, such as "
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


espnet_levenshtein_metric = levenshtein_metric("espnet")
