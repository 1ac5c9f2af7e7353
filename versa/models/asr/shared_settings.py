"""Defaults that let a metric reuse the transcripts of the recipe's `fwhisper_wer`.

Each function takes the entry's own options, and the options of the recipe's entries by name.
"""

from collections.abc import Mapping
from typing import Any

Options = Mapping[str, Any]


def backend_of_fwhisper_wer(given: Options, recipe: Mapping[str, Options]) -> Options:
    """Use faster-whisper, if `fwhisper_wer` is the recipe's only WER and has the same model."""
    wer = recipe.get("fwhisper_wer")
    if wer is None or "whisper_wer" in recipe or "backend" in given:
        return {}
    if wer.get("model_tag", "default") != given.get("model_tag", "default"):
        return {}
    return {"backend": "faster_whisper", "compute_type": wer.get("compute_type", "float32")}


def recogniser_of_fwhisper_wer(given: Options, recipe: Mapping[str, Options]) -> Options:
    """Use the recogniser of `fwhisper_wer`, unless the entry names another model."""
    wer = {"model_tag": "default", **recipe.get("fwhisper_wer", {})}
    if given.get("model_tag", wer["model_tag"]) != wer["model_tag"]:
        return {}
    shared = ("model_tag", "cache_dir", "beam_size", "compute_type")
    return {name: wer[name] for name in shared if name in wer}
