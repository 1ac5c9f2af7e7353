"""WER and CER with OWSM, ESPnet's multilingual recogniser. `error_rates` defines them."""

from pydantic import PositiveInt

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import levenshtein_metric
from versa.models.asr.owsm import Owsm, decoding_weights, owsm_ref
from versa.models.asr.transcriber import Transcriber
from versa.models.weights import uses_weights
from versa.text.normalizers import TextCleaner


@uses_weights(owsm_ref)
@follows_conventions("owsm_wer")
def owsm_wer_setup(
    model_tag: str = "default",
    beam_size: PositiveInt = 5,
    text_cleaner: TextCleaner = "auto",
    use_gpu: bool = False,
    cache_dir: str | None = None,
) -> Transcriber:
    """Choose the recogniser. Its weights load when the first clip needs them.

    Args:
        model_tag: An OWSM's name or folder; `default` is `espnet/owsm_v3.1_ebf`.
        beam_size: Width of the beam search.
        text_cleaner: As for `whisper_wer`.
        cache_dir: Where the model is downloaded, instead of the hub's cache.
    """
    recognizer = Owsm(decoding_weights(model_tag, cache_dir), use_gpu, beam_size)
    return Transcriber(recognizer, text_cleaner)


owsm_levenshtein_metric = levenshtein_metric("owsm")
