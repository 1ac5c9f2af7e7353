"""The switch for the public toolkit's numbers, and the prompt as the reference of `speaker`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pystoi
import pytest
import soundfile
from helpers import RATE, REPOSITORY, SAMPLE, read_rows, read_summary, sample_speech, write_audio
from pair_helpers import assert_close, delayed
from scipy.signal import resample_poly

import versa
from versa.bin import compare
from versa.conventions import toolkit_options
from versa.engine.recipe import load_recipe
from versa.engine.steps import plan_steps
from versa.registry.parameters import read_parameters
from versa.scorer_shared import all_metrics, load_score_modules, use_score_modules

pytestmark = pytest.mark.usefixtures("toys")

GT = sample_speech()
LATE = delayed(GT, 320)
PEERS = pytest.approx(pystoi.stoi(GT, LATE, RATE), abs=1e-4)
PAIR = ("--pred", "pred", "--gt", "gt")
SPEAKER = {"name": "speaker", "model_tag": "resemblyzer"}


@pytest.fixture
def pair():
    write_audio(Path("pred/a.wav"), LATE)
    write_audio(Path("gt/a.wav"), GT)


def test_each_way_to_switch_and_their_order(pair, run_scorer, monkeypatch):
    def stoi(recipe, *flags):
        status, printed = run_scorer(recipe, *PAIR, *flags)
        is_on = read_summary("out.jsonl").get("conventions") == "toolkit"
        assert (status, "conventions of the public VERSA toolkit" in printed) == (0, is_on)
        assert read_rows("out.jsonl")[0]["stoi"] == (PEERS if is_on else pytest.approx(1))
        return is_on

    on, off = ({"conventions": name, "metrics": ["stoi"]} for name in ("toolkit", "default"))
    assert [stoi(["stoi"]), stoi(on), stoi(off, "--conventions", "toolkit")] == [False, True, True]
    monkeypatch.setenv("VERSA_CONVENTIONS", "toolkit")
    assert [stoi(["stoi"]), stoi(off), stoi(on, "--conventions", "default")] == [True, False, False]
    monkeypatch.setenv("VERSA_CONVENTIONS", "tolkit")
    assert "VERSA_CONVENTIONS must be toolkit or default" in run_scorer(["stoi"], *PAIR)[1]


def test_it_reaches_every_entrance_but_an_option_that_is_given_wins(monkeypatch):
    assert versa.score(["stoi"], LATE, GT, fs=RATE, conventions="toolkit").rows[0]["stoi"] == PEERS
    scorer = versa.Scorer(["stoi"], fs=RATE, conventions="toolkit")
    assert (scorer([LATE], [GT]).rows[0]["stoi"], scorer.summary()["conventions"]) == (
        PEERS,
        "toolkit",
    )
    assert use_score_modules(load_score_modules(["stoi"]), LATE, GT, RATE)["stoi"] > 0.999
    monkeypatch.setenv("VERSA_CONVENTIONS", "toolkit")
    assert use_score_modules(load_score_modules(["stoi"]), LATE, GT, RATE)["stoi"] == PEERS
    assert versa.stoi_metric(LATE, GT, RATE)["stoi"] == PEERS
    assert versa.stoi_metric(LATE, GT, RATE, False, True)["stoi"] > 0.999
    entry = {"name": "stoi", "compensate_delay": True}
    assert versa.score([entry], LATE, GT, fs=RATE).rows[0]["stoi"] > 0.999


def test_the_toolkit_takes_the_first_channel_at_the_lower_rate():
    narrow, wide = resample_poly(GT, 1, 2), np.column_stack([GT, GT[::-1]])
    (row,), _ = versa.score(
        ["signal_metric"], [(narrow, 8000)], [(wide, RATE)], conventions="toolkit"
    )
    assert row["si_snr"] == 100


def test_the_toolkits_own_recipe_gives_its_stored_values(data):
    folder = data / "versa-values"
    expected = json.loads((folder / "expected.json").read_text())
    sides = (folder / name for name in ("recipe.yaml", "pred", "gt"))
    for row in versa.score(*sides, conventions="toolkit", num_workers=0).rows:
        # Its PLCMOS is random, and its logWMSE scores one second at the wrong rate.
        own = expected[row["key"]]
        assert_close(row, own, own.keys() - {"key", "plcmos", "log_wmse"})


@pytest.mark.parametrize("metric", all_metrics().values(), ids=all_metrics())
def test_a_function_alone_follows_the_variable_if_the_switch_sets_its_options(metric):
    if metric.install_hint() or metric.name in ("clap_grounding", "nli_consistency"):
        return  # These two are MER-Factory's, so no script for the toolkit imports them.
    recipe = load_recipe(REPOSITORY / "egs" / "separate_metrics" / f"{metric.name}.yaml")
    (step,) = plan_steps(recipe.metrics[:1], all_metrics(), conventions="toolkit")
    for function, in_setup in ((step.setup, True), (step.inference, False)):
        if toolkit_options(metric.name, read_parameters(metric, in_setup)):
            assert hasattr(function, "__wrapped__")


@pytest.mark.parametrize("protocol", sorted((REPOSITORY / "egs" / "protocols").glob("*.yaml")))
def test_a_protocol_keeps_its_own_conventions(protocol, toolkit_conventions):
    assert load_recipe(protocol).conventions_in_force("toolkit") == "default"


def test_urgents_estoi_keeps_the_delay(pair, toolkit_conventions):
    (row,), summary = versa.score("protocols/urgent2025", "pred", "gt", only="estoi")
    assert row["estoi"] == pytest.approx(pystoi.stoi(GT, LATE, RATE, extended=True), abs=1e-4)
    assert ("conventions" in summary, summary["protocol"]["figures"]["ESTOI"]["departures"]) == (
        False,
        [],
    )


def test_results_compare_unless_a_convention_moved_a_score():
    def both(pred, recipe):
        sides = {"a": pred}, {"a": GT}
        return [versa.score(recipe, *sides, fs=RATE, conventions=c) for c in ("default", "toolkit")]

    recipe = [{"name": name, "resampler": "soxr"} for name in ("stoi", "dnsmos")]
    assert versa.compare(*both(GT / 2, recipe))["comparisons"]
    with pytest.raises(versa.Refusal, match="stoi differently: compensate_delay"):
        versa.compare(*both(LATE, recipe))
    with pytest.raises(versa.Refusal, match="dnsmos_p808 differently: whole_clip"):
        versa.compare(*both(np.tile(GT, 4), recipe[1:]))
    with pytest.raises(versa.Refusal, match="stoi differently: channels"):
        versa.compare(*both(np.column_stack([GT, GT / 2]), recipe[:1]))


@pytest.fixture
def seed_list():
    """The output is the target recording, and the prompt is in another voice."""
    pytest.importorskip("_webrtcvad")
    for folder in ("out", "wavs"):
        write_audio(Path(folder, "a.wav"), GT)
    write_audio(Path("prompt.wav"), soundfile.read(SAMPLE / "gt" / "storm.flac")[0])
    Path("meta.lst").write_text("a|Before.|prompt.wav|The text.\n")
    alone = versa.speaker_metric(
        versa.speaker_model_setup("resemblyzer"), GT, sample_speech("storm"), RATE
    )
    return pytest.approx(alone["spk_similarity"], abs=1e-4)


def test_similarity_is_to_the_prompt_and_the_methods_say_so(seed_list):
    def scored(**options):
        recipe = [SPEAKER | options]
        row = versa.score(recipe, "out", manifest="meta.lst", output_file="out.jsonl").rows[0]
        compare.main(["out.jsonl", "--methods", "methods.txt"])
        return row["spk_similarity"], Path("methods.txt").read_text()

    value, methods = scored()
    assert (value, "compared with its prompt." in methods) == (seed_list, True)
    value, methods = scored(against="gt")
    assert (value, "its reference recording" in methods) == (pytest.approx(1), True)
    shutil.rmtree("wavs")
    only = ["spk_similarity", "mcd"]
    (row,), summary = versa.score("tts", "out", manifest="meta.lst", only=only)
    assert (row["spk_similarity"], list(summary["metrics"])) == (seed_list, only[:1])


def test_a_prompt_that_is_text_or_absent_leaves_the_reference(seed_list):
    item = {"pred": "out/a.wav", "gt": "wavs/a.wav"}
    for prompts in (["Say it warmly."], [None, "prompt.wav"]):
        records = [item | {"key": str(at), "prompt": each} for at, each in enumerate(prompts)]
        rows = versa.score([SPEAKER], manifest=records).rows
        expected = [pytest.approx(1), seed_list][: len(prompts)]
        assert [row["spk_similarity"] for row in rows] == expected
    scorer = versa.Scorer([SPEAKER], fs=RATE)
    assert scorer([GT], prompt=[sample_speech("storm")]).rows[0]["spk_similarity"] == seed_list
    signature = scorer.summary()["metrics"]["spk_similarity"]["signature"]
    assert signature["options"]["against"] == "prompt"


@pytest.mark.parametrize(("conventions", "level"), [("toolkit", 0.5), ("default", 0.375)])
def test_the_toolkits_audio_helpers_follow_the_switch(monkeypatch, conventions, level):
    """By hand: the toolkit takes the first channel, and versa the mean."""
    from versa.scorer_shared import load_audio, wav_normalize

    monkeypatch.setenv("VERSA_CONVENTIONS", conventions)
    stereo = np.tile(np.array([16384, 8192], dtype=np.int16), (100, 1))
    assert wav_normalize(stereo).tolist() == [level] * 100
    assert load_audio((16000, stereo))[1].tolist() == [level] * 100
