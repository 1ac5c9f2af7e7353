"""Target rules that read the judge's reply: emotion, style and paralinguistic events."""

import re
from typing import Any

from versa.benchmarks.speech_edit.prompts import STYLES, emotion_labels, expectation
from versa.benchmarks.speech_edit.verdict import Trial, Verdict
from versa.models.judge.judge import Reply, as_number

_EMOTION_ALIASES = {
    "fear": "fearful",
    "surprised": "surprise",
    "playful": "playfulness",
    "frustration": "frustrated",
}
_TRUE_WORDS = ("true", "yes", "y", "1", "success", "successful")
_TOP_STYLE_SCORE, _TOP_EVENT_SCORE = 4, 3


def canonical_emotion(label: str | None) -> str | None:
    if not label:
        return None
    plain = re.sub(r"[\s_]+", "-", label.strip().lower())
    return _EMOTION_ALIASES.get(plain, plain)


def emotion(trial: Trial, verdict: Verdict) -> None:
    verdict.details["predicted_emotion"] = "unknown"
    _, answer = _reply(trial)
    label, target = map(canonical_emotion, (answer, trial.edit.anchor.target_emotion))
    offered = emotion_labels(trial.case.sample, trial.edit)
    verdict.details["predicted_emotion"] = label if label in offered else "unknown"
    verdict.decide(label in offered and label == target)
    if target not in offered:
        verdict.withhold(f"the target {target!r} is none of the labels that the judge is offered")


def style(trial: Trial, verdict: Verdict) -> None:
    verdict.details.update(predicted_style=None, dominant_style=None, target_style_score=None)
    reply, answer = _reply(trial)
    score, flag = _clamped(answer, _TOP_STYLE_SCORE), reply.get("target_style_success")
    listed: Any = reply["style_scores"] if isinstance(reply.get("style_scores"), dict) else {}
    scores = {label: _clamped(listed.get(label), _TOP_STYLE_SCORE) for label in STYLES}
    dominant = str(reply.get("dominant_style")).strip().lower()
    if dominant not in STYLES:
        dominant = max(scores, key=scores.__getitem__)
    _decide(verdict, score >= 3 and (flag is None or _is_true(flag)), answer, _TOP_STYLE_SCORE)
    verdict.details.update(
        predicted_style=dominant,
        dominant_style=dominant,
        target_style_score=score,
        target_style_success=verdict.passed,
        style_scores=scores,
        judge_confidence=reply.get("confidence"),
        judge_rationale=reply.get("rationale"),
    )


def paralinguistic(trial: Trial, verdict: Verdict) -> None:
    verdict.details["predicted_score"] = None
    _, answer = _reply(trial)
    score = verdict.details["predicted_score"] = _clamped(answer, _TOP_EVENT_SCORE)
    operation, passes = trial.edit.anchor.operation, {"add": score >= 2, "remove": score <= 1}
    _decide(verdict, passes.get(operation or "", False), answer, _TOP_EVENT_SCORE)
    if operation not in passes:
        verdict.withhold(f"unknown operation {operation!r}; expected add or remove")


def _reply(trial: Trial) -> tuple[Reply, Any]:
    expected = expectation(trial.edit)
    reply = trial.measured("target")["judge_reply"]
    return reply, expected.answer_in(reply)


def _decide(verdict: Verdict, passed: bool, answer: float, top: int) -> None:
    verdict.decide(passed)
    if not 0 <= answer <= top:
        verdict.corrected = None
        verdict.corrected_details["reason"] = f"the judge's score {answer:g} is off the scale"


def _clamped(score: Any, top: int) -> int:
    return max(0, min(top, round(as_number(score) or 0)))


def _is_true(flag: Any) -> bool:
    if isinstance(flag, (bool, int, float)):
        return bool(flag)
    return str(flag).strip().lower() in _TRUE_WORDS
