"""Word and character error rates, whichever recogniser made the transcript.

A rate is (substitutions + deletions + insertions) / reference length, after both texts are
normalised. Characters include the spaces between words. Languages written without spaces have
their spaces removed and get no word counts.
"""

from typing import Any

from versa.models.asr.recognizer import Transcript
from versa.notes import note
from versa.text.edits import Edits, character_edits, word_edits
from versa.text.no_transcript import require_transcript
from versa.text.normalizers import TextCleaner, choose_normalizer


def error_rates(
    name: str, ref_text: str, heard: Transcript, text_cleaner: TextCleaner, language: str | None
) -> dict[str, Any]:
    """Rates, counts and cleaned texts, under keys that start with the recogniser's `name`.

    Raises:
        CannotScore: The reference is a placeholder such as `<not-available>`. Published cleaners
            score it as they do any other text.
    """
    if text_cleaner in ("auto", "none"):
        require_transcript(ref_text)
    normalize = choose_normalizer(text_cleaner, language, ref_text, heard["language"])
    reference, hypothesis = normalize.pair(ref_text, heard["text"])
    if not reference:
        note("empty reference: insertions count in the pooled rate, but the clip has no rate")
    words = None if normalize.unspaced else word_edits(reference, hypothesis)
    return {
        **rate_and_counts(f"{name}_wer", words),
        **rate_and_counts(f"{name}_cer", character_edits(reference, hypothesis)),
        f"{name}_hyp_text": hypothesis,
        "ref_text": reference,
        f"{name}_normalizer": normalize.name,
    }


def rate_and_counts(key: str, edits: Edits | None) -> dict[str, float | None]:
    counts = dict.fromkeys(Edits._fields) if edits is None else edits._asdict()
    return {
        key: None if edits is None else edits.rate,
        **{f"{key}_{edit}": count for edit, count in counts.items()},
    }
