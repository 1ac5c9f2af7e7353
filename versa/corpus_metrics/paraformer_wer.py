"""WER and CER with Paraformer, a Mandarin recogniser. `error_rates` defines them."""

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.models.asr.paraformer import SEACO_MODEL, Paraformer, paraformer_weights
from versa.models.asr.transcriber import Transcriber
from versa.text.normalizers import TextCleaner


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
    weights = paraformer_weights(model_tag, SEACO_MODEL)
    return Transcriber(Paraformer(weights, use_gpu), text_cleaner)


paraformer_levenshtein_metric = levenshtein_metric("paraformer")
