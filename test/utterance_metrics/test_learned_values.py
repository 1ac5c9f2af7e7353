"""The learned quality metrics against their makers' own code, run with the trained weights.

To save time, the two longest clips are left out, and AASIST and Zimtohrli run only their first row
of each kind. Set VERSA_ALL_VALUES=1 to run every row.
"""

import json
import os

import pytest
import soundfile
import soxr
from helpers import REPOSITORY

import versa

VALUES = REPOSITORY.parent / "shared" / "data" / "learned-values" / "values.json"
ROWS = json.loads(VALUES.read_text()) if VALUES.exists() else []
LONGEST_CLIPS = ("pysepm_1_noisySpeech", "p239_021_opus")
RESAMPLERS = {"poly": "scipy_poly", "soxr": "soxr"}


def recipe_entry(row):
    """The recipe that a row's `how` stands for. A metric's default resampler is left unsaid."""
    name, method = row["metric"].replace("aasist", "asvspoof"), row["how"].partition("_")[0]
    entry = {"name": name}
    if method == ("poly" if name == "zimtohrli" else "soxr"):
        entry["resampler"] = RESAMPLERS[method]
    if name.startswith("nisqa") and method != "own":
        entry["rate"] = 48000
    if row["how"].endswith("+64600"):
        entry["fixed_length"] = True
    return entry


def is_routine(row):
    first = next(r for r in ROWS if (r["metric"], r["how"]) == (row["metric"], row["how"]))
    slow = row["metric"] in ("aasist", "zimtohrli") or any(c in row["pred"] for c in LONGEST_CLIPS)
    return row is first or not slow


def cases(aecmos):
    return [
        pytest.param(row, id=f"{row['metric']} {row['how']} {row['pred'].rpartition('/')[2]}")
        for row in ROWS
        if (row["metric"] == "aecmos") == aecmos
        and (is_routine(row) or os.environ.get("VERSA_ALL_VALUES"))
    ] or [pytest.param(None, marks=pytest.mark.skip(reason="needs the values in ../shared"))]


@pytest.fixture(autouse=True)
def trained_weights(shared, monkeypatch):
    monkeypatch.setenv("VERSA_MODELS", str(shared / "models"))


def first_row(recipe, **inputs):
    rows, _ = versa.score(recipe, manifest=[{"key": "a", **inputs}], no_cache=True, num_workers=0)
    assert "errors" not in rows[0]
    return {k: v for k, v in rows[0].items() if isinstance(v, float) and k != "delay_ms"}


@pytest.mark.parametrize("row", cases(aecmos=False))
def test_equals_the_makers(row, data):
    if row["metric"] == "zimtohrli":
        pytest.importorskip("zimtohrli")
    inputs = {side: data / row[side] for side in ("pred", "gt") if side in row}
    if row["how"] == "soxr_16k+64600":
        # These were made by soxr's own call, which can give one sample fewer than librosa and we
        # do. Repeating the clip then shifts it, and moves the logits by up to 0.003.
        inputs["pred"] = (soxr.resample(*soundfile.read(inputs["pred"]), 16000), 16000)
    scores, expected = first_row([recipe_entry(row)], **inputs), row["values"]
    if row["metric"] == "nisqa_tts":
        expected = {"nisqa_tts_mos_pred": expected["nisqa_mos_pred"]}
    assert scores == pytest.approx(expected, abs=1e-3)
    for small in {"asvspoof_score", "zimtohrli_distance"} & set(scores):
        assert scores[small] == pytest.approx(expected[small], rel=2e-3)


@pytest.mark.parametrize("row", cases(aecmos=True))
def test_aecmos_equals_the_makers(row, data):
    near, rate = soundfile.read(data / row["pred"])
    far = soundfile.read(data / row["gt"])[0][: len(near)]
    talk_type = None if row["how"] == "no_talk_type" else row["how"]
    output, mic = 0.5 * near + 0.05 * far, 0.5 * near + 0.5 * far
    scores = versa.aecmos_metric(versa.aecmos_setup(), output, rate, far, mic, talk_type)
    assert scores == pytest.approx(row["values"], abs=1e-3)


def makers(metric, how, name):
    (row,) = (r for r in ROWS if (r["metric"], r["how"]) == (metric, how) and name in r["pred"])
    return row["pred"], row["values"]


@pytest.mark.parametrize("folder", ["{shared}/models/nisqa", "./tools/NISQA/weights"])
def test_nisqa_given_the_tts_checkpoint_has_one_key(folder, shared, data):
    pred, expected = makers("nisqa_tts", "own_rate", "test2")
    path = f"{folder.format(shared=shared)}/nisqa_tts.tar"
    rows, summary = versa.score(
        [{"name": "Nisqa", "model_path": path}],
        pred={"a": data / pred},
        no_cache=True,
        num_workers=0,
    )
    assert list(summary["metrics"]) == ["nisqa_mos_pred"]
    assert rows[0]["nisqa_mos_pred"] == pytest.approx(expected["nisqa_mos_pred"], abs=1e-3)


def test_dnsmos_pro_refuses_another_trainings_file(shared):
    with pytest.raises(versa.ModelUnavailable, match="of dnsmos_pro_nisqa, not of dnsmos_pro_bvcc"):
        versa.dnsmos_pro_bvcc_setup(str(shared / "models/dnsmos-pro/dnsmos_pro_nisqa.pt"))


def test_dnsmos_pro_is_the_same_alone_and_after_another_predictor(data):
    # The public toolkit would take this 48 kHz clip for 16 kHz once PLCMOS had run.
    pred, expected = makers("dnsmos_pro", "poly_16k", "visqol_transcoded")
    recipe = [
        {"name": "pseudo_mos", "predictor_types": ["plcmos", "dnsmos_pro_nisqa"]},
        *("dnsmos_pro_bvcc", "dnsmos_pro_vcc2018"),
    ]
    scores = first_row(recipe, pred=data / pred)
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-3)
