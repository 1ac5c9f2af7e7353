"""WER and CER of one text against another. `error_rates` defines them."""

from typing import Any

from versa.corpus_metrics.error_rates import error_rates
from versa.text.normalizers import TextCleaner


def text_wer_metric(
    ref_text: str, hyp: str, language: str | None = None, text_cleaner: TextCleaner = "auto"
) -> dict[str, Any]:
    """`text_wer` and `text_cer`, their counts, both cleaned texts and the normaliser's name.

    >>> text_wer_metric("It costs $5.", "it cost five dollars")["text_wer"]
    0.25

    Args:
        hyp: What the system wrote. If it is empty, every word counts as deleted.
        text_cleaner: `auto`, `whisper_basic`, `whisper_en` or `none`.
    """
    return error_rates("text", ref_text, {"text": hyp, "language": None}, text_cleaner, language)
