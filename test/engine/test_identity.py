"""A score knows the models and libraries that it came from."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy_metrics
from helpers import REPOSITORY, SAMPLE, TINY_WHISPER

import versa
from versa.engine.module import ScoreModule
from versa.engine.plan import Settings, set_up
from versa.engine.steps import plan_steps
from versa.engine.workers.sizing import worker_bytes
from versa.models.base import unload_networks
from versa.models.pitch.world import World
from versa.scorer_shared import all_metrics
from versa.utterance_metrics.chroma_alignment import Chroma


def signature_of(name):
    if hint := all_metrics()[name].install_hint():
        pytest.skip(f"needs {hint}")
    return set_up(plan_steps([name], all_metrics()), Settings())[name].signature


@pytest.mark.parametrize(("name", "model"), [("mcd_f0", World), ("chroma_alignment", Chroma)])
def test_a_models_new_version_changes_the_signature(name, model, monkeypatch):
    before = signature_of(name)
    monkeypatch.setattr(model, "version", model.version + 1)
    assert signature_of(name) != before


@pytest.mark.parametrize(
    ("name", "library"), [("pesq", "pesq"), ("mcd_f0", "numba"), ("chroma_alignment", "librosa")]
)
def test_the_library_that_computes_it_is_signed(name, library):
    assert library in signature_of(name)["libraries"]


def test_another_library_version_misses_the_cache_but_only_warns(clips, toys, monkeypatch):
    level = replace(toy_metrics.ENTRIES[0], libraries=["toys"])
    monkeypatch.setattr(toy_metrics, "ENTRIES", [level])
    before = versa.score(["level"], "pred", output_file="out.jsonl")
    Path("site/toys-1.dist-info/METADATA").write_text("Name: toys\nVersion: 2\n")
    toys()
    after = versa.score(["level"], "pred", output_file="out.jsonl", resume=True)
    assert len(toys()) == 3
    assert any("toys (1 and 2)" in warning for warning in versa.compare(before, after)["warnings"])


def test_a_model_inside_another_gets_its_gpu_and_its_memory():
    (step,) = plan_steps([{"name": "prominence_gain", "model_tag": TINY_WHISPER}], all_metrics())
    module = ScoreModule(step, Settings(use_gpu=True).for_metrics)
    assert module.lane == "gpu"
    # whisper-tiny has 39 million parameters.
    assert worker_bytes([module], []) - worker_bytes([], []) > 39e6


def test_a_failed_load_is_tried_once_a_run_and_again_in_the_next(toys, monkeypatch):
    def unreachable(model):
        toy_metrics.record("tried")
        raise OSError("no network")

    arrays = [np.full(length, 0.1) for length in (20, 30)]
    unload_networks()
    with monkeypatch.context() as patch:
        patch.setattr(toy_metrics.Length, "load", unreachable)
        (first, _), _ = versa.score(["length"], arrays, fs=8000)
    assert (first["error_codes"]["length"]["code"], toys()) == ("model_unavailable", ["tried"])
    assert [row["length"] for row in versa.score(["length"], arrays, fs=8000).rows] == [20, 30]


def test_a_result_of_the_first_release_compares_with_a_new_one(tmp_path):
    """Release fbe078d wrote the file, which signs no library and no model but DNSMOS."""
    recipe = ["pesq", "stoi", "mcd_f0", "chroma_alignment", "dnsmos", "signal_metric"]
    list(map(signature_of, recipe))
    for side in ("coded", "gt"):
        (tmp_path / side).mkdir()
        shutil.copy(next((SAMPLE / side).glob("ferry.*")), tmp_path / side)
    new = versa.score(recipe, tmp_path / "coded", tmp_path / "gt", num_workers=0)
    old = REPOSITORY / "test" / "formats" / "signal-results-v1.jsonl"
    with pytest.raises(versa.Refusal) as refusal:
        versa.compare(old, new)
    pitch = ["f0rmse", "f0corr", "f0rmse_voiced", "f0rmse_cents"]
    assert re.findall("scored (.*) differently", str(refusal.value)) == [", ".join(pitch), "si_snr"]
    kept = [key for key in new.summary["metrics"] if key not in (*pitch, "si_snr")]
    former = [{"name": name, "resampler": "soxr"} for name in ("mcd_f0", "signal_metric")]
    toolkits = versa.score(former, tmp_path / "coded", tmp_path / "gt", conventions="toolkit")
    for each in versa.compare(old, toolkits, metrics=["f0rmse", "si_snr"])["comparisons"]:
        assert each["delta"] == pytest.approx(0, abs=1e-3)
    comparison = versa.compare(old, new, metrics=kept)
    deltas = {c["metric"]: c["delta"] for c in comparison["comparisons"] if c["delta"] is not None}
    assert {"pesq", "stoi", "mcd", "chroma_cqt_cosine_dtw", "dnsmos_ovrl", "sdr"} <= set(deltas)
    assert deltas == pytest.approx(dict.fromkeys(deltas, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("intensities", "is_refused"), [({"AU06_r": 2.0}, True), ('{"AU12_r": 2}', False)]
)
def test_systems_compare_only_on_equal_targets(intensities, is_refused):
    def scored(target):
        record = {"key": "a", "au_text": "A smile.", "au_intensities": target}
        return versa.score(["au_alignment"], manifest=[record])

    systems = scored({"AU12_r": 2.0}), scored(intensities)
    if is_refused:
        with pytest.raises(versa.Refusal, match="differ in the `au_intensities`"):
            versa.compare(*systems)
    else:
        assert versa.compare(*systems)["comparisons"][0]["delta"] == 0
