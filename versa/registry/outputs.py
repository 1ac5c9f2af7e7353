"""Pieces that several entries of the registry table share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from versa.registry.entry import Options, Output, Texts
from versa.stats.reductions import F1, Mean, Ratio

_WHISPER_SETTINGS = ("model_tag", "beam_size", "text_cleaner", "language", "backend", "decoding")
WHISPER_TRANSCRIPT = Output("whisper_hyp_text", reduction=None, same_if=_WHISPER_SETTINGS)
TEXT_LIBRARIES = (
    *("babel", "langcodes", "opencc", "rapidfuzz"),
    *("regex", "unicode-rbnf", "whisper-normalizer"),
)
DELAY_FINDER = "versa.models.alignment:DelayFinder"
# Every metric that compares frames gives the delay that it found, and all find the same one.
FOUND_DELAY = Output("delay_ms", reduction=None, same_if=())
DNSMOS_PRO = {
    "dnsmos_pro_bvcc": "synthetic speech (BVCC)",
    "dnsmos_pro_nisqa": "calls (the NISQA corpus)",
    "dnsmos_pro_vcc2018": "converted voices (VCC2018)",
}
# Where weights come from is covered by the identity of the weights themselves.
WEIGHT_OPTIONS = ("model_tag", "cache_dir")
# Likewise for FAD and KID, whose baseline is signed by its content.
SET_OPTIONS = ("fad_embedding", "layer", "baseline", "baseline_audio", "cache_dir", "io", "model")


def details(*keys: str) -> tuple[Output, ...]:
    """Texts, counts and other keys that rows hold but the summary does not."""
    return tuple(Output(key, reduction=None) for key in keys)


def opinion_score(key: str, label: str, predictor: str | None = None) -> Output:
    """A predicted opinion score. Regressors can stray past 1 and 5, so it has no hard range."""
    output = Output(key, "higher", label=label, digits=2)
    if predictor is None:
        return output
    return replace(output, only_if=lambda options: predictor in options["predictor_types"])


def dnsmos_pro_score(key: str, predictor: str | None = None) -> Output:
    return opinion_score(key, f"DNSMOS Pro {key.rpartition('_')[2].upper()}", predictor)


def decibels(
    key: str, name: str, bounds: tuple[float | None, float | None] = (None, None)
) -> Output:
    """A ratio of signal to error, labelled as papers write it: `si_sdri` is SI-SDRi."""
    label = name.upper().replace("_", "-").replace("SDRI", "SDRi")
    return Output(key, "higher", bounds, label=label, unit="dB", digits=2)


def nisqa_has_dimensions(options: Options) -> bool:
    """False for those of its makers' checkpoints that predict the opinion score alone."""
    path = options["nisqa_model_path"] or options["model_path"] or ""
    return PurePath(path).name not in ("nisqa_tts.tar", "nisqa_mos_only.tar")


def error_rate(key: str, texts: Texts) -> tuple[Output, ...]:
    counts = [f"{key}_{edit}" for edit in ("delete", "insert", "replace", "equal")]
    deleted, inserted, replaced, equal = counts
    pooled = Ratio((deleted, inserted, replaced), (deleted, replaced, equal))
    label = "CER" if texts.by_character else "WER"
    rate = Output(key, "lower", (0, None), pooled, texts=texts, label=label, unit="%", digits=1)
    return rate, *details(*counts)


def error_rate_outputs(name: str) -> tuple[Output, ...]:
    return (
        *error_rate(f"{name}_wer", Texts("ref_text", f"{name}_hyp_text")),
        *error_rate(f"{name}_cer", Texts("ref_text", f"{name}_hyp_text", by_character=True)),
        *([WHISPER_TRANSCRIPT] if name == "whisper" else details(f"{name}_hyp_text")),
        Output("ref_text", reduction=None, same_if=("text_cleaner", "language")),
        *details(f"{name}_normalizer"),
    )


def emphasis_outputs() -> tuple[Output, ...]:
    counts = ("emphasis_hits", "emphasis_false_alarms", "emphasis_misses")
    hits, false_alarms, misses = counts
    pooled = (
        Output("emphasis_f1", "higher", (0, 1), F1(*counts), label="Emphasis F1", digits=2),
        Output(
            "emphasis_precision",
            "higher",
            (0, 1),
            Ratio((hits,), (hits, false_alarms)),
            label="Emphasis precision",
            digits=2,
        ),
        Output(
            "emphasis_recall",
            "higher",
            (0, 1),
            Ratio((hits,), (hits, misses)),
            label="Emphasis recall",
            digits=2,
        ),
    )
    return (
        *pooled,
        *(
            replace(
                rate,
                key=f"{rate.key}_averaged",
                reduction=Mean(rate.key),
                label=f"{rate.label}, averaged",
            )
            for rate in pooled
        ),
        Output(
            "prominence_correlation",
            "higher",
            (-1, 1),
            Mean("prominence_correlation"),
            label="Prominence correlation",
            digits=2,
        ),
        *details("emphasis_word_scores", "emphasis_source_scores"),
        *details(*counts, "emphasis_unlinked", "emphasis_said_nothing", "emphasis_hyp_text"),
        *details("emphasis_words", "emphasis_detected", "emphasis_expected", "emphasis_aligner"),
        *details("emphasis_source_words", "emphasis_gold", "emphasis_links"),
    )


def follow_fwhisper_wer(given: Options, recipe: Mapping[str, Options]) -> Options:
    """Share the transcription of `fwhisper_wer` if it is the recipe's WER with this model."""
    wer = recipe.get("fwhisper_wer")
    if wer is None or "whisper_wer" in recipe or "backend" in given:
        return {}
    if wer.get("model_tag", "default") != given.get("model_tag", "default"):
        return {}
    return {"backend": "faster_whisper", "compute_type": wer.get("compute_type", "float32")}


def share_fwhisper_wer(given: Options, recipe: Mapping[str, Options]) -> Options:
    """Take the recogniser of the recipe's `fwhisper_wer`, unless the entry names another."""
    wer = {"model_tag": "default", **recipe.get("fwhisper_wer", {})}
    if given.get("model_tag", wer["model_tag"]) != wer["model_tag"]:
        return {}
    return {
        name: wer[name] for name in (*WEIGHT_OPTIONS, "beam_size", "compute_type") if name in wer
    }


def chroma_distance(feature_type: str, distance: str) -> Output:
    def is_chosen(options: Options) -> bool:
        return feature_type in options["feature_types"] and distance in options["distance_metrics"]

    key, label = (
        f"chroma_{feature_type}_{distance}_dtw",
        f"Chroma {feature_type.upper()}, {distance}",
    )
    return Output(key, "lower", (0, None), only_if=is_chosen, label=label, digits=3)


def judges_numbers(options: Options) -> bool:
    return options["scale"] is not None or options["answer_type"] == "number"
