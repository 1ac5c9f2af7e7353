"""The `mer_eval` command, from an output folder to its files and its console."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys

import pytest
from helpers import REPOSITORY, TINY_WHISPER, read_rows, read_summary, strict_json
from rich.console import Console
from stand_ins.clap_score import save_clap
from stand_ins.clip_grounding import save_clip
from stand_ins.nli_consistency import save_nli

import versa
from versa.benchmarks.mer.console import print_findings
from versa.benchmarks.mer.discovery import discover
from versa.benchmarks.mer.recipe import Options, item_for
from versa.bin import mer_eval
from versa.results.reader import read_results
from versa.results.remarks import RemarkCounts
from versa.utterance_metrics.mer_composite import mer_composite_metric, mer_composite_setup

MODEL_FLAGS = ("--clip-model", "--clap-model", "--nli-model", "--whisper-model")
NO_MODELS = [part for flag in MODEL_FLAGS for part in (flag, "none")]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "output").mkdir()
    return tmp_path / "output"


@pytest.fixture
def example(root):
    leftovers = shutil.ignore_patterns("evaluation*")
    return shutil.copytree(REPOSITORY / "egs" / "mer", root, ignore=leftovers, dirs_exist_ok=True)


@pytest.fixture
def evaluate(root, capsys):
    """Runs the command, with only the models that are given; gives its status and its output."""

    def run(*flags):
        capsys.readouterr()
        status = mer_eval.main([str(root), "--num_workers", "0", *NO_MODELS, *map(str, flags)])
        return status, "".join(capsys.readouterr())

    return run


def add_sample(root, key, document, ending="_merr_data.json"):
    (root / key).mkdir(exist_ok=True)
    text = document if isinstance(document, str) else json.dumps(document)
    (root / key / f"{key}{ending}").write_text(text, encoding="utf-8")


def with_face(summary, description="A smile", intensities=None):
    return {
        "final_summary": summary,
        "coarse_descriptions_at_peak": {"visual_expression": description},
        "overall_peak_frame_info": {"top_aus_intensities": intensities or {"AU12_r": 2}},
    }


def evaluation(root, key):
    return strict_json((root / key / "evaluation.json").read_text())


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def request(root):
    (sample,) = discover(root, "all").samples
    return item_for(sample, Options())


def test_the_originals_values_with_its_faults_corrected(data, root, evaluate):
    expected = json.loads((data / "mer" / "expected.json").read_text())
    for file in (data / "mer" / "output").glob("*/*"):
        (root / file.parent.name).mkdir(exist_ok=True)
        shutil.copyfile(file, root / file.parent.name / file.name)
    for name in expected["examples"]:
        add_sample(root, name, (data / "mer" / "examples" / name).read_text(encoding="utf-8"))
    assert evaluate("--type", "ALL")[0] == 0
    skipped = read_summary(root / "evaluation-all.jsonl")["missing"]
    assert skipped == ["mer_truncated", "unfinished"]
    for key, case in (expected["samples"] | expected["examples"]).items():
        values = case["original"] | case.get("corrected", {})
        if key in skipped:
            assert set(values.values()) == {None}
            assert not (root / key / "evaluation.json").exists()
            continue
        found = evaluation(root, key)
        assert found["type"] == case["type"]
        assert {name: found[name] for name in values} == pytest.approx(values, abs=1e-9), key


def test_composite_is_the_originals_when_given_its_stand_in_numbers(data):
    expected = json.loads((data / "mer" / "expected.json").read_text())
    stand_ins = (0.5, 0.5, 0)
    for case in (expected["samples"] | expected["examples"]).values():
        scores = case["original"]
        style = [scores[key] for key in ("distinct1", "distinct2", "repetition_rate")]
        found = mer_composite_metric(mer_composite_setup(), *stand_ins, scores["au_f1"], 0, *style)
        original = case["original_composite_without_models"]
        assert found["composite_score"] == pytest.approx(original, abs=1e-9)


def test_example_tree_with_every_model(example, evaluate, tmp_path):
    models = [save(tmp_path / save.__name__) for save in (save_clip, save_clap, save_nli)]
    flags = [
        part for pair in zip(MODEL_FLAGS, [*models, TINY_WHISPER], strict=True) for part in pair
    ]
    status, printed = evaluate("--type", "all", "--strict", "--language", "en", *flags)
    assert status == 0, printed
    results = read_results(example / "evaluation-all.jsonl")
    # By hand, from 0.15 each for CLIP, CLAP and WER, 0.1 for AU, 0.25 for NLI and 0.2 for style.
    shares = {"prize": 1, "platform": 1, "portrait": 0.6, "call": 0.5, "frown": 0.3, "kite": 0.2}
    assert {key: row["scored_weight"] for key, row in results.rows.items()} == shares
    assert results.rows["prize"]["asr_wer"] < results.rows["platform"]["asr_wer"]
    assert results.rows["kite"]["notes"]["clip_grounding"] == "no peak frame or source image"
    composites = [evaluation(example, key)["composite_score"] for key in sorted(shares)]
    composite = results.summary["metrics"]["composite_score"]
    assert composite["value"] == pytest.approx(sum(composites) / 6)
    assert len(composite["signature"]["parts"]) == 6
    again = versa.score([{"name": "mer_composite"}], manifest=results.path, num_workers=0)
    assert [row["composite_score"] for row in again.rows] == composites


def test_evaluation_file_keeps_its_format(root, evaluate):
    # By hand: style is (3/4 + 1 - 1/4) / 2, and the composite 100 (0.1 x 1 + 0.2 x 0.75) / 0.3.
    add_sample(root, "a", with_face("He is glad, glad."))
    evaluate("--whisper-model", TINY_WHISPER)
    stored = json.loads((REPOSITORY / "test" / "formats" / "mer-evaluation-v1.json").read_text())
    found = evaluation(root, "a")
    assert list(found) == list(stored)
    assert found == {
        key: v if isinstance(v, dict) else pytest.approx(v) for key, v in stored.items()
    }


@pytest.mark.parametrize("fault", ["absent", "damaged"])
def test_a_model_that_cannot_be_loaded_gives_nulls(example, evaluate, tmp_path, fault):
    folder = tmp_path / fault
    if fault == "damaged":
        save_nli(folder)
        (folder / "model.safetensors").write_bytes(b"cut short")
    status, printed = evaluate("--nli-model", folder)
    found = evaluation(example, "prize")
    assert (status, found["nli_consistency_score"], found["scored_weight"]) == (0, None, 0.3)
    assert fault in found["errors"]["nli_consistency"]
    assert "nli_consistency failed on 2 of 2" in printed
    assert evaluate("--nli-model", folder, "--strict")[0] == 1


def test_a_thinly_scored_sample_does_not_lead(root, evaluate, tmp_path):
    add_sample(root, "empty", {})
    add_sample(root, "thin", {"final_summary": "All words differ."})
    add_sample(root, "poor", with_face("Sad sad sad.", "A blink"))
    add_sample(root, "sound", with_face("He is glad, glad."))
    status, printed = evaluate("--export-csv", tmp_path / "new" / "ranking.csv")
    rows = csv_rows(tmp_path / "new" / "ranking.csv")
    assert [row["sample_id"] for row in rows] == ["sound", "poor", "thin", "empty"]
    assert [row["scored_weight"] for row in rows] == ["0.3", "0.3", "0.2", "0.0"]
    assert [row["composite_score"] for row in rows[2:]] == ["100.0", ""]
    assert status == 0
    assert "sound: 83.33 on 30%" in printed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"final_summary": "cut', "is not valid JSON"),
        ("", "is not valid JSON"),
        ("[1]", "does not hold a JSON object"),
        ('{"final_summary": 3}', "`final_summary` must be text, not 3"),
        ('{"coarse_descriptions_at_peak": "x"}', "must be an object"),
    ],
)
def test_a_damaged_sample_is_reported_and_skipped(root, evaluate, text, reason):
    add_sample(root, "bad", text)
    assert evaluate()[0] == 1
    add_sample(root, "good", "\ufeff" + json.dumps(with_face("Fine.")))
    status, printed = evaluate()
    assert status == 0
    assert "Skipped bad" in printed
    assert reason in printed
    assert [row["key"] for row in read_rows(root / "evaluation-mer.jsonl")] == ["good"]
    assert evaluate("--strict")[0] == 1


def test_bad_intensities_cost_only_the_au_scores(root, evaluate):
    add_sample(root, "a", with_face("He is glad.", intensities={"AU12_r": float("nan")}))
    evaluate()
    found = evaluation(root, "a")
    assert (found["au_f1"], found["distinct1"]) == (None, 1)
    assert "finite" in found["errors"]["au_alignment"]


def test_what_macos_leaves_changes_nothing(root, evaluate):
    add_sample(root, "composed", with_face("A na\u00efve smile."))
    add_sample(root, "decomposed", with_face("A nai\u0308ve smile."))
    (root / "__MACOSX").mkdir()
    assert not discover(root, "all").skipped
    evaluate()
    assert evaluation(root, "composed") == evaluation(root, "decomposed")


def test_names_stay_text(root, evaluate, tmp_path):
    for key in ("=1+1", "[red]x", "@a;-b", "\x1b[2J笑"):
        add_sample(root, key, {"final_summary": "Go."})
    _, printed = evaluate("--verbose", "--export-csv", tmp_path / "ranking.csv")
    rows = csv_rows(tmp_path / "ranking.csv")
    assert {row["sample_id"] for row in rows} == {"'=1+1", "[red]x", "'@a;'-b", "\x1b[2J笑"}
    assert float(rows[0]["fkgl"]) == pytest.approx(0.39 + 11.8 - 15.59)
    assert "[red]x: au_alignment: no OpenFace table or peak intensities; no AU desc" in printed
    assert "\x1b" not in printed


def test_which_text_feeds_which_metric(root):
    texts = {
        "visual_expression": "Dimpler",
        "visual_objective": "N/A",
        "audio_analysis": "The audio transcript is: 'go on'\r\nA soft voice.",
        "video_content": "Errors mount.",
    }
    add_sample(root, "a", {"coarse_descriptions_at_peak": texts, "final_summary": "Error: quota"})
    for name in ("a.WAV", "z.wav", "b_peak_frame.jpg", "._a_merr_data.json", "a_au_analysis.json"):
        (root / "a" / name).touch()
    asked = request(root)
    assert (asked.key, asked.pred.path, asked.text) == ("a", str(root / "a" / "a.WAV"), "'go on'")
    assert asked.fields == {
        "type": "mer",
        "image": str(root / "a" / "b_peak_frame.jpg"),
        "image_text": "Errors mount.",
        "audio_text": f"'go on' {texts['audio_analysis']}",
        "premise": "Errors mount.",
        "hypotheses": [texts["audio_analysis"], "Dimpler"],
    }
    assert asked.known["text_style"].error == "no final summary"


def test_audio_path_wins_and_a_video_is_no_source_of_sound(root, tmp_path):
    for name in ("clip.mp4", "moved.wav"):
        (tmp_path / name).touch()
    document = {"source_path": "clip.mp4", "audio_analysis": "Hello."}
    add_sample(root, "a", document, "_audio_analysis.json")
    assert request(root).known["transcript_wer"].error == "no sound file"
    (root / "a" / "a.wav").touch()
    add_sample(root, "a", document | {"audio_path": "moved.wav"}, "_audio_analysis.json")
    assert request(root).pred.path == str(tmp_path / "moved.wav")


def test_weights_and_a_threshold_below_what_the_json_lists(example, evaluate):
    table = example / "prize" / "prize.csv"
    table.write_text("frame,AU06_r,AU12_r,AU45_r\n2,1.9,2.7,0.6\n")
    evaluate("--au-threshold", 0.5, "--weights", "au=3,style=0,consistency=1,grounding=0")
    found = evaluation(example, "prize")
    # Two of the three detected units are mentioned: F1 is 2 x 2 / (2 + 3).
    assert (found["composite_score"], found["scored_weight"]) == pytest.approx((80, 0.75))
    table.unlink()
    evaluate("--au-threshold", 0.5)
    assert "only units above 0.8" in evaluation(example, "prize")["notes"]["au_alignment"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--batch-size", 0], "at least 1"),
        (["--weights", "styel=1"], "Did you mean 'style'?"),
        (["--weights", "au=-1"], "0 or more"),
        (["--weights", "au=nan"], "au"),
        (["--au-threshold", 80], "at most 5"),
        (["--export-csv", "output/prize/prize.csv"], "would overwrite the input"),
        (["--export-csv", "output/evaluation-mer.jsonl"], "would be written twice"),
        (["--export-csv", "output"], "not a regular file"),
    ],
)
def test_refusals_write_nothing(example, evaluate, flags, message):
    status, printed = evaluate(*flags)
    assert status == 2
    assert message in printed
    assert not list(example.rglob("evaluation*"))


def test_no_matching_sample_and_no_folder(root, evaluate):
    add_sample(root, "a", {"llm_video_summary": "A dog."}, "_video_analysis.json")
    add_sample(root, "error_logs", with_face("Not a sample."))
    status, printed = evaluate("--export-csv", root / "evaluation.csv")
    assert (status, list(root.rglob("evaluation*"))) == (0, [])
    assert "0 of the 1 folders" in printed
    shutil.rmtree(root)
    assert evaluate()[0] == 2


def test_outputs_can_be_moved_or_left_out(example, evaluate, tmp_path):
    evaluate("--no-write-per-sample", "--output_file", tmp_path / "runs" / "a.jsonl")
    assert list(read_results(tmp_path / "runs" / "a.jsonl").rows) == ["platform", "prize"]
    assert not list(example.rglob("evaluation*"))


def test_a_file_that_cannot_be_written_stops_no_other(example, evaluate):
    (example / "platform" / "evaluation.json").mkdir()
    status, printed = evaluate()
    assert status == 1
    assert f"cannot write {example / 'platform' / 'evaluation.json'}" in printed
    assert evaluation(example, "prize")["au_f1"] == 1


@pytest.mark.parametrize("width", [40, 68, 120])
def test_console_shows_ten_whole_rows_in_their_colours(root, evaluate, width):
    for number in range(12):
        add_sample(root, f"clip{number:02}", with_face("Fine."))
    evaluate()
    scores = {"clip_image_score": 0.8, "clap_audio_score": 0.6, "nli_consistency_score": 0.599}
    scores |= {"asr_wer": 0.3, "composite_score": 59.0}
    rows = [row | scores for row in read_rows(root / "evaluation-mer.jsonl")]
    screen = io.StringIO()
    terminal = {"force_terminal": True, "color_system": "standard", "no_color": False}
    console = Console(file=screen, width=width, height=50, **terminal)
    print_findings(console, rows, read_summary(root / "evaluation-mer.jsonl"), RemarkCounts())
    shown = re.sub("(?<=[0-9]m) +", "", screen.getvalue())
    green, yellow, red = "\x1b[32m", "\x1b[33m", "\x1b[31m"
    for cell in (
        green + "0.800",
        yellow + "0.600",
        red + "0.599",
        yellow + "0.300",
        red + "59.000",
    ):
        assert shown.count(cell) == 10
    assert "clip09" in shown
    assert "clip10" not in shown


def test_help_imports_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "versa.bin.mer_eval", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--export-csv" in done.stdout
    assert "numpy" not in done.stderr


def test_a_composite_raised_by_failing_is_not_compared(root, evaluate):
    for name, description in (("wrong", "A jaw drop"), ("failed", "Error: over quota")):
        for number in range(8):
            add_sample(root, f"s{number}", with_face("She is glad.", description))
        evaluate("--output_file", f"{name}.jsonl")
    with pytest.raises(
        versa.Refusal, match="different scored_weight in wrong than in failed for 8"
    ):
        versa.compare("wrong.jsonl", "failed.jsonl")
    assert versa.compare("wrong.jsonl", "failed.jsonl", metrics="distinct1")["warnings"] == []
    assert (
        versa.compare("failed.jsonl", "failed.jsonl", metrics="composite_score")["warnings"] == []
    )


def test_a_read_only_root_needs_no_flag_that_the_original_lacks(root, evaluate, monkeypatch):
    add_sample(root, "glad", with_face("She is glad."))
    # Permissions would not bind the superuser.
    monkeypatch.setattr("os.access", lambda path, mode: path != root)
    assert evaluate("--no-write-per-sample", "--export-csv", "ranking.csv")[0] == 0
    assert [path.name for path in root.iterdir()] == ["glad"]
    assert len(read_rows(root.parent / "versa_results/output/evaluation-mer.jsonl")) == 1


@pytest.mark.parametrize("name", ["au_f1", "asr_wer", "prefix"])
def test_only_the_four_weights_are_weights(root, evaluate, name):
    add_sample(root, "glad", with_face("She is glad."))
    status, output = evaluate("--weights", f"{name}=0.5")
    assert status == 2 and "only grounding, au, consistency, style" in output


def test_the_page_does_not_replace_an_annotation(root, evaluate):
    add_sample(root, "glad", with_face("She is glad."))
    annotation = root / "glad" / "glad_merr_data.json"
    assert evaluate("--html", annotation)[0] == 2
    assert strict_json(annotation.read_text()) == with_face("She is glad.")
