"""Target rules for speed, pitch and word stress."""

from versa.benchmarks.speech_edit.verdict import PRESERVATION_LIMIT, Trial, Verdict, r4, rounded
from versa.errors import CannotScore
from versa.io.corpora.manifest import Record
from versa.text.edit_bench_text import spoken_length, token_error

SPEED_THRESHOLD = 0.05
PITCH_THRESHOLD = 0.3
# The direction in which the measured value rises, and the one in which it falls.
DIRECTIONS = {"speed": ("slower", "faster"), "pitch": ("higher", "lower")}

# pYIN's grid is 0.1 semitone, so shifts land on the threshold, give or take rounding.
_PITCH_TOLERANCE = 1e-6
_SIDES = {"input": "gt", "output": "pred"}
_OFFICIAL_TIMERS = {
    "word_times_en": "transformers_whisper_large_v3_word_timestamps",
    "word_times_zh": "funasr_paraformer_zh_vad_punc_timestamp",
}


def speed(trial: Trial, verdict: Verdict) -> None:
    sign = _sign(trial)
    row = trial.measured("target")
    ratio = row["duration_ratio"]
    verdict.details |= {
        "metric_type": "speed_duration_ratio",
        "direction_correct": sign * (ratio - 1) > 0,
        **{f"{ours}_duration": r4(row[f"{side}_duration_s"]) for ours, side in _SIDES.items()},
        "duration_ratio": r4(ratio),
        "change_ratio": r4(ratio - 1),
        "threshold": SPEED_THRESHOLD,
    }
    verdict.passed = _changed_enough(ratio, sign)
    try:
        pace = _pace_ratio(trial)
    except CannotScore as failure:
        verdict.corrected_details["reason"] = str(failure)
        return
    verdict.corrected = pace is not None and _changed_enough(pace, sign)
    verdict.corrected_details["duration_ratio"] = r4(pace)


def _changed_enough(ratio: float, sign: int) -> bool:
    return ratio >= 1 + SPEED_THRESHOLD if sign > 0 else ratio <= 1 - SPEED_THRESHOLD


def _pace_ratio(trial: Trial) -> float | None:
    """Active speech for each character, output over source. None if the output has no speech."""
    sample, heard = trial.case.sample, trial.measured("output")["transcript"]
    expected = sample.expected_text or ""
    before, after = spoken_length(sample.source_text or ""), spoken_length(expected)
    before_s, after_s = (trial.measured(p)["vad_speech_s"] for p in ("active_before", "active"))
    if not (before and before_s):
        raise CannotScore("the source has no speech, or no transcript")
    if not (after and after_s):
        return None
    if r4(token_error(expected, heard, sample.language)) <= PRESERVATION_LIMIT:
        return (after_s / after) / (before_s / before)
    # Words were lost or misheard, so no count of characters can be trusted.
    return trial.measured("stretch")["time_stretch"]


def pitch(trial: Trial, verdict: Verdict) -> None:
    sign = _sign(trial)
    row = trial.measured("target")
    shift = row["f0_shift_semitones"]
    verdict.details |= {
        "metric_type": "pitch_f0_shift",
        "direction_correct": sign * shift > 0,
        **{f"{ours}_f0_median": r4(row[f"{side}_f0_median_hz"]) for ours, side in _SIDES.items()},
        "shift_semitone": r4(shift),
        **{
            f"{ours}_voiced_ratio": r4(row[f"{side}_voiced_share"]) for ours, side in _SIDES.items()
        },
        "threshold": PITCH_THRESHOLD,
    }
    verdict.decide(sign * shift >= PITCH_THRESHOLD - _PITCH_TOLERANCE)


def stress(trial: Trial, verdict: Verdict) -> None:
    row, role = trial.measured("target"), f"word_times_{trial.case.sample.heard_as}"
    options = trial.models.roles[role]
    backend = f"{options.get('model_tag', 'default')} word times"
    if options == trial.models.official_roles[role]:
        backend = _OFFICIAL_TIMERS[role]
    words = [_word_details(word) for word in row["prominence_words"]]
    verdict.details |= {
        "metric_type": "stress_timestamp_prominence_gain",
        "rpg": r4(row["prominence_gain_share"]),
        "stress_words_total": len(words),
        "stress_words_passed": sum(word["passed"] for word in words),
        "target_found_all": not any("error" in word for word in words),
        **{
            f"{ours}_timestamp_{name}": value
            for ours, side in _SIDES.items()
            for name, value in {"backend": backend, **row["prominence_heard"][side]}.items()
        },
        "word_details": words,
    }
    verdict.decide(row["prominence_gain_share"] == 1)


def _word_details(word: Record) -> Record:
    details = {
        "word": word["word"],
        **{f"{ours}_found": word[side] is not None for ours, side in _SIDES.items()},
        "passed": (word["gain"] or 0) > 0,
    }
    if word["gain"] is None:
        return details | {"error": "target_not_found_in_timestamp_asr"}
    for ours, side in _SIDES.items():
        scores = {f"{ours}_{name}": value for name, value in word[side].items()}
        details[f"{ours}_window"] = scores.pop(f"{ours}_window")
        details |= rounded(scores)
    return details | {"prominence_delta": r4(word["gain"])}


def _sign(trial: Trial) -> int:
    direction, (rising, falling) = trial.edit.anchor.direction, DIRECTIONS[trial.edit.measure]
    if direction not in (rising, falling):
        raise CannotScore(f"unknown direction {direction!r}; expected {rising} or {falling}")
    return 1 if direction == rising else -1
