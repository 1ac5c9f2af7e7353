"""Whether one component hit its target. Every rule is a pure function of the measurements."""

from versa.benchmarks.speech_edit import acoustic_targets, judged_targets, prosody_targets
from versa.benchmarks.speech_edit.prompts import emotion_taxonomy
from versa.benchmarks.speech_edit.samples import Case, Edit
from versa.benchmarks.speech_edit.verdict import Rule, Trial, Verdict, r4
from versa.errors import CannotScore
from versa.io.audio import UNFIT_AUDIO
from versa.io.corpora.manifest import Record
from versa.text.edit_bench_text import official_errors
from versa.text.edit_spans import edited_in_place, substring_verdict

# The original gives an unfit output a cosine or a DNSMOS all the same, and does not drop it.
_FAILED_WHEN_EMPTY = ("speaker", "enhancement")


def judge_target(trial: Trial) -> Verdict:
    verdict = Verdict(described(trial.case, trial.edit))
    try:
        _RULES[trial.edit.measure](trial, verdict)
    except CannotScore as failure:
        verdict.error = str(failure)
        verdict.corrected_details["error_code"] = {"code": failure.code, "side": failure.side}
        if failure.side == "prediction" and failure.code in UNFIT_AUDIO:
            verdict.corrected = False
            verdict.passed = False if trial.edit.measure in _FAILED_WHEN_EMPTY else None
    return verdict


def described(case: Case, edit: Edit) -> Record:
    """The keys of a row that come from the sample alone."""
    anchor, output = edit.anchor, str(case.output) if case.output else None

    def named(*names: str) -> Record:
        return {name: getattr(anchor, name) for name in names}

    subset = case.sample.subset or "unknown"
    match edit.component_type:
        case "content":
            return named("edit_type")
        case "speaker":
            speakers = named("source_speaker", "target_speaker", "reference_speaker_id")
            return speakers | {"output_wav": output, "reference_wav": case.voice_reference(edit)}
        case "emotion":
            emotions = named("source_emotion", "target_emotion")
            return {
                **{key: judged_targets.canonical_emotion(label) for key, label in emotions.items()},
                "subset": subset,
                "emotion_taxonomy": emotion_taxonomy(case.sample, edit),
            }
        case "style":
            return named("source_style", "target_style") | {"subset": subset}
        case "paralinguistic":
            return {"operation": anchor.operation, "target_event": anchor.event}
        case "prosody":
            files = {"source_wav": case.source, "output_wav": output}
            words = {"stress_words": anchor.stress_words or []}
            return named("prosody_type", "direction") | words | files
    return named("subtask", "degradation_type", "env_type", "env_subtype") | {
        "source_wav": case.source,
        "output_wav": output,
        "target_reference_wav": case.clean_reference(edit),
    }


def text_keys(expected: str | None, heard: str, language: str) -> Record:
    errors = official_errors(expected, heard, language)
    return errors | {"wer": r4(errors["wer"]), "cer": r4(errors["cer"])}


def _content(trial: Trial, verdict: Verdict) -> None:
    anchor, language = trial.edit.anchor, trial.case.sample.language
    verdict.details.update(exact_match=False, edit_success=False, edit_success_reason=None)
    text = text_keys(anchor.transcript_target, trial.heard(), language)
    spans = (anchor.edit_original, anchor.edit_target, anchor.insert_after)
    verdict.passed, reason = substring_verdict(trial.heard(), language, anchor.edit_type, *spans)
    verdict.details.update(
        text,
        exact_match=text["norm_target"] == text["norm_predicted"],
        edit_success=verdict.passed,
        edit_success_reason=reason,
    )
    source, heard = trial.case.sample.source_text, trial.measured("output")["transcript"]
    if source and anchor.transcript_target is not None:
        verdict.corrected = edited_in_place(source, anchor.transcript_target, heard, language)
    if verdict.corrected is None:
        verdict.withhold("the sample's two transcripts show no edit")


def _speaker(trial: Trial, verdict: Verdict) -> None:
    similarity = verdict.details["speaker_similarity"] = trial.value("target", "spk_similarity")
    trial.measured("target")
    verdict.decide(similarity is not None and similarity >= trial.models.speaker_threshold)


def _unknown(trial: Trial, verdict: Verdict) -> None:
    names = {"prosody_type"} if trial.edit.component_type == "prosody" else {"subtask", "env_type"}
    raise CannotScore(f"unknown kind of edit: {trial.edit.anchor.model_dump(include=names)}")


_RULES: dict[str, Rule] = {
    "content": _content,
    "speaker": _speaker,
    "emotion": judged_targets.emotion,
    "style": judged_targets.style,
    "paralinguistic": judged_targets.paralinguistic,
    "speed": prosody_targets.speed,
    "pitch": prosody_targets.pitch,
    "stress": prosody_targets.stress,
    "enhancement": acoustic_targets.enhancement,
    "reverb": acoustic_targets.reverb,
    "noise": acoustic_targets.noise,
    "unknown": _unknown,
}
