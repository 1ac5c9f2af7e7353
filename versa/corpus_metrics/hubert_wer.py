"""WER and CER with a CTC recogniser, which has no language model to correct its errors."""

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.models.asr.ctc import CtcRecognizer, ctc_weights
from versa.models.asr.transcriber import Transcriber
from versa.models.weights import HubWeights, uses_weights
from versa.text.normalizers import TextCleaner

DEFAULT_MODEL = "facebook/hubert-large-ls960-ft"


def _weights(model_tag: str, cache_dir: str | None) -> HubWeights:
    return ctc_weights(DEFAULT_MODEL if model_tag == "default" else model_tag, cache_dir)


@uses_weights(_weights)
@follows_conventions("hubert_wer")
def hubert_wer_setup(
    model_tag: str = "default",
    text_cleaner: TextCleaner = "auto",
    use_gpu: bool = False,
    cache_dir: str | None = None,
) -> Transcriber:
    """Choose the recogniser. Its weights load when the first clip needs them.

    Args:
        model_tag: Any Transformers CTC model's name or folder; `default` is the English
            `facebook/hubert-large-ls960-ft`.
        text_cleaner: `auto`, `whisper_basic`, `whisper_en`, `seed_tts`, `f5_tts` or `none`.
        cache_dir: Where the model is downloaded, instead of the hub's cache.
    """
    weights = _weights(model_tag, cache_dir).fetch()
    return Transcriber(CtcRecognizer(weights, use_gpu), text_cleaner)


hubert_levenshtein_metric = levenshtein_metric("hubert")
