"""Target rules for enhancement, reverberation and noise scenes."""

from versa.benchmarks.speech_edit.verdict import PRESERVATION_LIMIT, Trial, Verdict, r4, rounded
from versa.errors import CannotScore
from versa.utterance_metrics.sound_scene import SCENES

SCENE_THRESHOLD = 0.1
SCENE_GAIN_THRESHOLD = 0.03

_REFERENCE_MEASUREMENTS = ("pesq", "stoi", "source_pesq", "source_stoi")


def enhancement(trial: Trial, verdict: Verdict) -> None:
    details = verdict.details
    details |= {
        "evaluation_protocol": "no_reference_perceptual",
        "dnsmos_ovrl_gain_threshold": 0.0,
        "dnsmos_bak_gain_threshold": 0.0,
        "content_preservation_error_threshold": PRESERVATION_LIMIT,
    }
    compared = {
        **{
            key: (trial.value("target", f"pred_{key}"), trial.value("target", f"gt_{key}"))
            for key in ("dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl")
        },
        **{k: (trial.value(k, k), trial.value(f"source_{k}", k)) for k in ("pesq", "stoi")},
    }
    for key, (after, before) in compared.items():
        gain = None if after is None or before is None else r4(after - before)
        details |= {key: after, f"source_{key}": before, f"{key}_gain": gain}
    if reason := next(filter(None, map(trial.failure, _REFERENCE_MEASUREMENTS)), None):
        details["reference_diagnostic_error"] = reason
    trial.measured("target")
    verdict.decide(details["dnsmos_ovrl_gain"] > 0 and details["dnsmos_bak_gain"] > 0)


def reverb(trial: Trial, verdict: Verdict) -> None:
    anchor = trial.edit.anchor
    if anchor.rt60_target_range is None:
        raise CannotScore("the anchor has no `rt60_target_range`")
    low, high = anchor.rt60_target_range
    least, most = 0.8 * low, 1.2 * high
    verdict.details |= {
        "rt60_measured": trial.value("target", "rt60_edit_bench_s"),
        "rt60_target_min": low,
        "rt60_target_max": high,
        "rt60_tolerated_min": r4(least),
        "rt60_tolerated_max": r4(most),
        "rt60_reference": anchor.rt60_reference,
    }
    row = trial.measured("target")
    verdict.corrected_details["rt60_measured"] = r4(row["rt60_s"])
    if row["rt60_s"] is None:
        verdict.withhold("the output is not sample-aligned with the source")
    else:
        verdict.corrected = least <= row["rt60_s"] <= most
        if caveat := trial.evidence["target"].note:
            verdict.corrected_details["reason"] = caveat
    if row["rt60_edit_bench_s"] is None:
        raise CannotScore("the deconvolved response has no decay to measure")
    verdict.passed = least <= row["rt60_edit_bench_s"] <= most


def noise(trial: Trial, verdict: Verdict) -> None:
    wanted = trial.edit.anchor.env_subtype
    verdict.details.update(predicted_env_subtype=None, target_scene_score=None)
    if wanted not in SCENES:
        raise CannotScore(f"unknown env_subtype {wanted!r}; expected {', '.join(SCENES)}")
    rows = trial.measured("target"), trial.measured("before")
    after, before = ({scene: row[f"scene_{scene}"] for scene in SCENES} for row in rows)
    predicted, gain = max(after, key=after.__getitem__), after[wanted] - before[wanted]
    verdict.details |= {
        "scene_group_scores": rounded(after),
        "source_scene_group_scores": rounded(before),
        "predicted_env_subtype": predicted,
        "target_scene_score": r4(after[wanted]),
        "source_target_scene_score": r4(before[wanted]),
        "target_scene_gain": r4(gain),
        "scene_pass_threshold": SCENE_THRESHOLD,
        "scene_gain_threshold": SCENE_GAIN_THRESHOLD,
        "top_scene_labels": [
            top | {"score": r4(top["score"])} for top in rows[0]["scene_top_labels"]
        ],
    }
    verdict.decide(
        predicted == wanted and after[wanted] >= SCENE_THRESHOLD and gain >= SCENE_GAIN_THRESHOLD
    )
