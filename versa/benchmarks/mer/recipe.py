"""Which metrics apply to each type of sample, and which of its texts and files feed each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from versa.benchmarks.mer.annotation import PeakFrame
from versa.benchmarks.mer.discovery import Sample
from versa.engine.inputs import Item, audio_source
from versa.errors import CannotScore
from versa.results.format import Outcome

STYLE, AU, CLIP, CLAP, NLI, WER = METRIC_NAMES = (
    "text_style",
    "au_alignment",
    "clip_grounding",
    "clap_grounding",
    "nli_consistency",
    "transcript_wer",
)
COMPOSITE = "mer_composite"

_METRICS_OF = {
    "mer": METRIC_NAMES,
    "audio": (STYLE, CLAP, NLI, WER),
    "video": (STYLE, CLIP, NLI),
    "image": (STYLE, CLIP, NLI),
    "au": (STYLE, AU),
}
# These pipelines write one text and no frame, so to lack more is no fault of the sample.
_USUALLY_ABSENT = {("audio", NLI), ("video", NLI), ("video", CLIP)}
# MER-Factory's JSON lists only the units above this intensity.
_LISTED_ABOVE = 0.8

Fields = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """What moves the scores.

    Attributes:
        models: A `model_tag` by metric; `none` switches that metric off.
        weights: Those of the composite's weights that are not to have their defaults.
    """

    models: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)
    au_threshold: float = 0.8
    language: str | None = None


def item_for(sample: Sample, options: Options) -> Item:
    """With the inputs of each metric that applies, or else the reason why there are none."""
    fields: Fields = {"type": sample.kind}
    known, notes = {}, {}
    for name in (name for name in METRIC_NAMES if sample.kind in _types_for(name, options)):
        try:
            fields |= _FIELDS_FOR[name](sample)
        except CannotScore as lack:
            usual = (sample.kind, name) in _USUALLY_ABSENT
            known[name] = Outcome(note=str(lack)) if usual else Outcome.of_failure(lack)
    if "au_text" in fields:
        too_low = options.au_threshold < _LISTED_ABOVE
        if sample.au_table and (too_low or not fields["au_intensities"]):
            fields |= {"au_csv": str(sample.au_table), "au_intensities": None}
        else:
            fields["peak_frame"] = None
            if too_low:
                notes[AU] = f"without OpenFace's table, only units above {_LISTED_ABOVE} are known"
    sound, text = fields.pop("pred", None), fields.pop("text", None)
    given = {name: value for name, value in fields.items() if value is not None}
    return Item(sample.key, sound and audio_source(sound, None), None, text, given, known, notes)


def is_switched_off(name: str, options: Options) -> bool:
    return options.models.get(name, "").lower() == "none"


def recipe_for(options: Options) -> dict[str, Any]:
    """Every metric is listed, so that all rows have the same keys."""
    chosen: dict[str, Fields] = {name: {"model_tag": tag} for name, tag in options.models.items()}
    chosen[AU] = {"presence_threshold": options.au_threshold}
    metrics = [
        {"name": name, "when": {"type": _types_for(name, options)}, **chosen.get(name, {})}
        for name in METRIC_NAMES
    ]
    composite = {**options.weights, "name": COMPOSITE}
    return {"metrics": [*metrics, composite], "language": options.language}


def _types_for(name: str, options: Options) -> list[str]:
    kinds = [kind for kind, names in _METRICS_OF.items() if name in names]
    return [] if is_switched_off(name, options) else kinds


def _require(*inputs: tuple[Any, str]) -> None:
    if absent := [description for value, description in inputs if not value]:
        raise CannotScore(
            "; ".join(f"no {description}" for description in absent), code="missing_input"
        )


def _style_fields(sample: Sample) -> Fields:
    said = sample.annotation
    only_text = {"audio": said.audio_text, "video": said.video_text, "au": said.au_text}
    summary = only_text.get(sample.kind) or said.final_summary
    _require((summary, "description" if sample.kind in only_text else "final summary"))
    return {"summary": summary}


def _au_fields(sample: Sample) -> Fields:
    text = sample.annotation.au_text
    peak = sample.annotation.overall_peak_frame_info or PeakFrame()
    has_source = sample.au_table or peak.top_aus_intensities is not None
    _require((has_source, "OpenFace table or peak intensities"), (text, "AU description"))
    return {
        "au_text": text,
        "peak_frame": peak.frame_number,
        "au_intensities": peak.top_aus_intensities,
    }


def _clip_fields(sample: Sample) -> Fields:
    said = sample.annotation
    text = said.frame_text or said.video_text or said.final_summary
    _require((sample.image, "peak frame or source image"), (text, "visual description"))
    return {"image": str(sample.image), "image_text": text}


def _clap_fields(sample: Sample) -> Fields:
    said = sample.annotation
    _require((sample.sound, "sound file"), (said.audio_text, "audio description"))
    # The first line comes twice, as in MER-Factory.
    return {"pred": sample.sound, "audio_text": f"{said.transcript} {said.audio_text}".strip()}


def _nli_fields(sample: Sample) -> Fields:
    said = sample.annotation
    texts = list(filter(None, (said.final_summary, said.video_text, said.audio_text, said.au_text)))
    _require((texts[1:], "second text to compare"))
    return {"premise": texts[0], "hypotheses": texts[1:]}


def _wer_fields(sample: Sample) -> Fields:
    transcript = sample.annotation.transcript
    _require((sample.sound, "sound file"), (transcript, "transcript"))
    return {"pred": sample.sound, "text": transcript}


_FIELDS_FOR: dict[str, Callable[[Sample], Fields]] = {
    STYLE: _style_fields,
    AU: _au_fields,
    CLIP: _clip_fields,
    CLAP: _clap_fields,
    NLI: _nli_fields,
    WER: _wer_fields,
}
