"""SpeechEditBench's rules, on stand-ins for the measurements. No model runs."""

import json
from pathlib import Path

import numpy as np
import pytest

from versa.benchmarks.speech_edit import TASKS, layout
from versa.benchmarks.speech_edit.evaluation import validation_errors
from versa.benchmarks.speech_edit.model_set import load_model_set
from versa.benchmarks.speech_edit.preflight import Evaluator
from versa.benchmarks.speech_edit.prompts import load_prompts
from versa.benchmarks.speech_edit.rows import FLAGS, build_row, missing_row
from versa.benchmarks.speech_edit.samples import Case, as_sample, find_output, read_samples
from versa.benchmarks.speech_edit.summary import rate_interval, summarize
from versa.benchmarks.speech_edit.verdict import Trial
from versa.engine.plan import Settings
from versa.io.audio import unfit
from versa.results.rows import Outcome
from versa.utterance_metrics import prominence_gain
from versa.utterance_metrics.prosody_change import duration_ratio_metric
from versa.utterance_metrics.rt60 import rt60_metric
from versa.utterance_metrics.sound_scene import SCENES, scene_scores

MODELS = load_model_set("official", Path("nowhere"))
TEXT = "The kettle is on the stove."
FAILURE = Outcome(error="it broke", code="unexpected")
# Worked by hand from the corrected rules: target, preservation, joint.
CORRECTED = {
    "replace-clean": (True, True, True),
    "replace-old-inside-new": (True, True, True),
    "delete-by-silence": (False, False, False),
    "insert-zh-not-adjacent": (False, False, False),
    "insert-seen-earlier": (True, True, True),
    "emotion-alias-digits": (True, True, True),
    "remove-tagged-transcript": (True, True, True),
    "remove-empty-reply": (None, True, None),
    "reverb-within-tolerance": (True, True, True),
    "combo-content-skips-preservation": (False, False, False),
    "combo-error-hides-failure": (False, True, False),
}


def row_of(task, sample, heard, *targets, **measurements):
    case = Case(as_sample({"sample_id": "a", "transcript": TEXT, **sample}, task), Path("a.wav"))
    output = {"transcript": heard} if isinstance(heard, str) else heard
    common = {"output": output, "source": {"transcript": case.sample.transcript}, **measurements}
    outcomes = [
        {name: v if isinstance(v, Outcome) else Outcome(v) for name, v in measured.items()}
        for measured in (common | {"target": target} for target in targets)
    ]
    paired = zip(case.sample.components, outcomes, strict=True)
    return build_row(task, [Trial(case, edit, own, MODELS) for edit, own in paired])


def prominence(side):
    """From contours with the given levels: a word, and a rest that gives the file its mean."""
    times_s = np.arange(int(side["duration"] / 0.016)) * 0.016
    inside = (times_s >= side["start"]) & (times_s <= side["end"])
    rest = (side["file_rms"] * len(inside) - side["window_rms"] * inside.sum()) / (~inside).sum()
    contours = {
        "rms": np.where(inside, side["window_rms"], rest),
        "f0_hz": np.where(inside, side["window_f0"], side["file_f0"]),
    }
    return prominence_gain.prominence(
        [("w", side["start"], side["end"])], contours, side["duration"]
    )


def scene(listed):
    return scene_scores({label: 0 for labels in SCENES.values() for label in labels} | listed)


def target_row(given, measure):
    """The engine's row for a worked case, from the metric's own code wherever it needs no model."""
    match measure:
        case "speaker":
            return {"spk_similarity": given["cosine"]}
        case "emotion" | "style" | "paralinguistic":
            return FAILURE if given.get("judge_error") else {"judge_reply": given["judge_reply"]}
        case "speed":
            sides = given["output"], given["source"]
            clips = (np.ones(side["frames"]) for side in sides)
            return duration_ratio_metric(*clips, *(side["sample_rate"] for side in sides))
        case "pitch":
            return pitch_row(given["source_f0_median"], given["output_f0_median"])
        case "stress":
            words = given["words"]
            sides = ([prominence(word[side]) for word in words] for side in ("source", "output"))
            heard = {"prominence_heard": {"gt": {}, "pred": {}}}
            return prominence_gain.gains([word["word"] for word in words], *sides) | heard
        case "enhancement":
            sides = {"gt": given["source_dnsmos"], "pred": given["output_dnsmos"]}
            return {f"{s}_dnsmos_{k.lower()}": v for s in sides for k, v in sides[s].items()}
        case "reverb":
            n = np.arange(32000)
            return rt60_metric(0.5 * 10 ** (-3 * n / (16000 * 0.45)), 0.5 * (n == 0), 16000)
        case "noise":
            return scene(given["output_scene"])
    return {}


def pitch_row(source_hz, output_hz):
    return {
        "f0_shift_semitones": 12 * np.log2(output_hz / source_hz).item(),
        **{"gt_f0_median_hz": source_hz, "pred_f0_median_hz": output_hz},
        **{"gt_voiced_share": 1, "pred_voiced_share": 1},
    }


def subset_like(actual, expected):
    if isinstance(expected, dict):
        return {key: subset_like(actual[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [subset_like(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def corrected_flags(row):
    return tuple(row["corrected"][flag] for flag in FLAGS)


@pytest.fixture(scope="module")
def worked(data):
    lines = (data / "speech-edit-bench/worked-cases.jsonl").read_text(encoding="utf-8").splitlines()
    return lambda kind: [case for case in map(json.loads, lines) if case["kind"] == kind]


def test_worked_samples(worked):
    assert set(CORRECTED) < {case["id"] for case in worked("sample")}
    for case in worked("sample"):
        given, expected = case["input"], case["expected"]
        edits = as_sample(given["sample"], case["task"]).components
        targets = [target_row(given, edit.subtype) for edit in edits]
        before = scene(given.get("source_scene", {}))
        row = row_of(case["task"], given["sample"], given["asr"], *targets, before=before)
        if case["id"] == "remove-empty-reply":
            # A plain bug of the original: here the reply is an error.
            expected = dict(zip(FLAGS, (False, None, False), strict=True), predicted_score=None)
            assert "event_scores" in row["error"]
        assert subset_like(row, expected) == expected, case["id"]
        if case["id"] in CORRECTED:
            assert corrected_flags(row) == CORRECTED[case["id"]], case["id"]


def test_worked_summaries(worked):
    for case in worked("summary"):
        rows = [row | {"corrected": {"status": "scored"}} for row in case["input"]["rows"]]
        rows += [{"corrected": {"status": "missing"}}] * (case["input"]["samples"] - len(rows))
        overall = summarize(case["task"], rows)["overall"]
        assert subset_like(overall, case["expected"]["overall"]) == case["expected"]["overall"]
        for key, strict in (("exit_code", False), ("exit_code_strict", True)):
            assert bool(validation_errors(overall, strict)) == case["expected"][key]


def test_worked_lookup(worked, tmp_path):
    (case,) = worked("lookup")
    (tmp_path / "audio").mkdir()
    for name in case["input"]["files"]:
        (tmp_path / name).touch()
    assert find_output(tmp_path, case["input"]["sample_id"]).name == case["expected"]["output"]


@pytest.mark.parametrize("task", TASKS)
def test_real_rows_are_understood(data, task):
    samples, problems = read_samples(data / "speech-edit-bench" / task / "samples.jsonl", task)
    assert not problems
    assert "unknown" not in {edit.subtype for sample in samples for edit in sample.components}
    needs = Evaluator(MODELS, load_prompts(), Settings()).needs(samples)
    groups = {measurement.group for measurement in needs if not measurement.diagnostic}
    kind = task.removesuffix("_editing")
    assert ("gemini" in groups) == (kind in ("emotion", "style", "paralinguistic", "compositional"))
    assert ("speaker_wavlm" in groups) == (kind in ("speaker", "compositional"))
    assert ("asr_zh_timestamp" in groups) == (kind == "prosody")
    summary = summarize(task, [missing_row(task, Case(sample, None)) for sample in samples])
    assert summary["overall"]["corrected"]["joint_success_rate"] == 0
    assert set(summary["by_language"]) <= {"en", "zh"}


SPEAKER = "speaker_editing", {"anchor": {"reference_wav": "b.wav"}}
PITCH = "prosody_editing", {"anchor": {"prosody_type": "pitch", "direction": "Higher"}}
EMOTION = "emotion_editing", {"anchor": {"target_emotion": "sad"}}
ROOM = "acoustic_editing", {"anchor": {"subtask": "env_transfer", "rt60_target_range": [0.2, 0.4]}}
CONTENT = "content_editing", {"anchor": {"edit_type": "delete", "transcript_target": "The stove."}}
LAUGH = "paralinguistic_editing", {"anchor": {"operation": "add", "event": "laugh"}}
DISGUST = "emotion_editing", {"anchor": {"target_emotion": "disgust"}}
NO_OPERATION = "paralinguistic_editing", {"anchor": {"event": "laugh"}}
SILENCE = {"transcript": "", "transcript_of_silence": True}
UNREADABLE = Outcome(error="not audio", code="unreadable", side="prediction")
SAD = {"judge_reply": {"predicted_emotion": "sad"}}
LAUGHING = {"judge_reply": {"event_scores": {"laugh": 3}}}
OFF_THE_SCALE = {"judge_reply": {"event_scores": {"laugh": 9}}}
T, F, N, FAULT = True, False, None, "evaluator_fault"


def failed(code, side):
    """Worded as no rule could guess: only the code and the side may decide."""
    return Outcome(error="???", code=code, side=side)


@pytest.mark.parametrize(
    ("sample", "heard", "target", "official", "corrected", "status"),
    [
        (CONTENT, FAILURE, {}, (F, N, F), (N, N, N), FAULT),
        (CONTENT, UNREADABLE, {}, (F, N, F), (F, F, F), "unusable"),
        (EMOTION, TEXT, FAILURE, (F, N, F), (N, T, N), FAULT),
        (EMOTION, FAILURE, SAD, (F, N, F), (T, N, N), FAULT),
        (LAUGH, TEXT, OFF_THE_SCALE, (T, T, T), (N, T, N), FAULT),
        (DISGUST, TEXT, SAD, (F, T, F), (N, T, N), "withheld"),
        (NO_OPERATION, TEXT, LAUGHING, (F, T, F), (N, T, N), "withheld"),
        (SPEAKER, TEXT, FAILURE, (N, T, N), (N, T, N), FAULT),
        (SPEAKER, FAILURE, {"spk_similarity": 0.1}, (N, N, N), (F, N, F), FAULT),
        (SPEAKER, SILENCE, failed("silent", "prediction"), (F, F, F), (F, F, F), "unusable"),
        (PITCH, TEXT, failed("unvoiced", "prediction"), (N, N, N), (F, T, F), "scored"),
        (PITCH, TEXT, failed("unvoiced", "reference"), (N, N, N), (N, T, N), FAULT),
        (
            PITCH,
            TEXT,
            {**pitch_row(1, 2), "f0_shift_semitones": 0.3 - 1e-15},
            (T, T, T),
            (T, T, T),
            "scored",
        ),
        (ROOM, TEXT, FAILURE, (N, T, N), (N, T, N), FAULT),
        (ROOM, FAILURE, {"rt60_s": 0.3, "rt60_edit_bench_s": 0.3}, (T, N, N), (T, N, N), FAULT),
        (ROOM, TEXT, {"rt60_s": None, "rt60_edit_bench_s": 0.3}, (T, T, T), (N, T, N), "withheld"),
        (ROOM, TEXT, {"rt60_s": 0.3, "rt60_edit_bench_s": 4.0}, (F, T, F), (T, T, T), "scored"),
    ],
)
def test_failures(sample, heard, target, official, corrected, status):
    row = row_of(*sample, heard, target)
    assert tuple(row[flag] for flag in FLAGS) == official
    assert (corrected_flags(row), row["corrected"]["status"]) == (corrected, status)
    assert bool(row.get("error")) == (isinstance(target, Outcome) or heard in (FAILURE, UNREADABLE))


@pytest.mark.parametrize(
    ("heard", "active_s", "stretch", "corrected"),
    [
        (TEXT, 2.0, 1.0, False),
        (TEXT, 1.8, 0.9, True),
        ("The kettle", 1.0, 1.0, False),
        ("Kettle stove", 1.8, 0.9, True),
        (TEXT, 0, 1.0, False),
    ],
)
def test_corrected_speed_ignores_trimmed_silence_and_dropped_words(
    heard, active_s, stretch, corrected
):
    row = row_of(
        "prosody_editing",
        {"anchor": {"prosody_type": "speed", "direction": "faster"}},
        heard,
        {"duration_ratio": 0.5, "pred_duration_s": 2, "gt_duration_s": 4},
        stretch={"time_stretch": stretch},
        active={"vad_speech_s": active_s},
        active_before={"vad_speech_s": 2.0},
    )
    assert (row["target_success"], row["corrected"]["target_success"]) == (True, corrected)


def test_official_keys_hear_only_the_first_30_seconds():
    heard = {"transcript": TEXT, "transcript_first_30s": "The kettle is"}
    row = row_of(*SPEAKER, heard, {"spk_similarity": 0.9})
    assert (row["wer"], row["corrected"]["content_preservation_error"]) == (0.5, 0)


@pytest.mark.parametrize(("passes", "count"), [(0, 7), (3, 10), (81, 263)])
def test_intervals_equal_scipys(passes, count):
    from scipy.stats import binomtest

    expected = binomtest(passes, count).proportion_ci(method="wilson")
    assert rate_interval([1] * passes + [0] * (count - passes)) == pytest.approx(expected, abs=1e-4)


def test_keywords_take_any_case_but_only_text():
    component = {"component_type": " Prosody", "anchor": {"prosody_type": "PITCH"}}
    sample = as_sample({"sample_id": "a", "components": [component]}, "compositional_editing")
    assert sample.components[0].subtype == "pitch"
    for anchor, cause in (
        ({"direction": ["higher"]}, "valid string"),
        ({"rt60_target_range": [0.4, 0.2]}, "least, greatest"),
    ):
        with pytest.raises(ValueError, match=cause):
            as_sample({"sample_id": "a", "anchor": anchor}, "acoustic_editing")


def test_inferred_names():
    root = Path("/bench")
    full = root / "data/speaker_editing/samples.jsonl"
    assert layout.inferred_model_name(Path("/x/model_output/My Model/run2")) == "my_model"
    for file, outputs, expected in (
        (full, "/o", "full"),
        (root / "Dev-1.jsonl", "/o", "dev_1"),
        (full, "/Test_Model/reference_copy", "smoke_reference_copy"),
        (root / "SMOKE.jsonl", "/o/source_copy", "smoke_source_copy"),
        (root / "smoke.jsonl", "/o", "smoke_copy"),
    ):
        assert layout.inferred_eval_set("speaker_editing", file, Path(outputs), root) == expected
    files = full, root / "data_v1_2/a/b.jsonl", Path("/data/b.jsonl")
    versions = [layout.inferred_dataset_version(file, root) for file in files]
    assert versions == ["v1.1", "v1.2", "custom"]


def test_a_fault_of_the_source_names_the_real_file_and_is_not_the_systems():
    reason = "cannot decode /data/predictions/a.wav"
    unreadable = Outcome(error=reason, code="unreadable", side="prediction")
    silent = Outcome.of_failure(unfit("silent", "prediction"))
    noise = {"anchor": {"subtask": "env_transfer", "env_subtype": "crowd"}}
    for before, error in ((unreadable, reason), (silent, "silent source")):
        row = row_of("acoustic_editing", noise, TEXT, {}, before=before)
        assert (row["error"], row["corrected"]["target_success"]) == (error, None)
