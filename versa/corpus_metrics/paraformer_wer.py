"""WER and CER with Paraformer, a Mandarin recogniser. `error_rates` defines them."""

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.models.asr.paraformer import (
    SEACO_MODEL,
    paraformer_model,
    paraformer_weights,
)
from versa.models.asr.transcriber import Transcriber
from versa.models.weights import HubWeights, uses_weights
from versa.text.normalizers import TextCleaner


def _weights(model_tag: str) -> HubWeights:
    return paraformer_weights(model_tag, SEACO_MODEL)


@uses_weights(_weights)
@follows_conventions("paraformer_wer")
def paraformer_wer_setup(
    model_tag: str = "default", text_cleaner: TextCleaner = "auto", use_gpu: bool = False
) -> Transcriber:
    """Choose the recogniser. Its weights load when the first clip needs them.

    Args:
        model_tag: A Paraformer's folder. `default` is FunASR's `paraformer-zh`, which is looked
            for in `$VERSA_MODELS` under its name on ModelScope.
        text_cleaner: As for `whisper_wer`.
    """
    return Transcriber(paraformer_model(_weights(model_tag), use_gpu), text_cleaner)


paraformer_levenshtein_metric = levenshtein_metric("paraformer")
