"""WER and CER of one text against another. `error_rates` defines them."""

from typing import Any

from versa.conventions import follows_conventions
from versa.corpus_metrics.error_rates import error_rates
from versa.models.asr.recognizer import Transcript
from versa.text.normalizers import TextCleaner


@follows_conventions("text_wer")
def text_wer_metric(
    ref_text: str, hyp: str, language: str | None = None, text_cleaner: TextCleaner = "auto"
) -> dict[str, Any]:
    """`text_wer` and `text_cer`, their counts, both cleaned texts and the normaliser's name.

    >>> text_wer_metric("It costs $5.", "it cost five dollars")["text_wer"]
    0.25

    Args:
        hyp: What the system wrote. If it is empty, every word counts as deleted.
        text_cleaner: `auto`, `whisper_basic`, `whisper_en`, `seed_tts`, `f5_tts` or `none`.
    """
    # Without a language, accented text is not treated as English, whose normaliser drops accents.
    has_accents = not (hyp.isascii() or all(char.isascii() for char in hyp if char.isalpha()))
    heard = Transcript(text=hyp, language="und" if has_accents else None)
    return error_rates("text", ref_text, heard, text_cleaner, language)
