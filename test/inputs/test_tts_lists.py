"""meta.lst and F5-TTS's list, and the prompts that they name."""

from pathlib import Path

import numpy as np
import pytest
from helpers import read_rows, read_summary, write_audio

import versa
from versa.bin import compare

pytestmark = pytest.mark.usefixtures("toys")

BOTH = [{"name": "gap", "against": "prompt", "prefix": "prompt"}, "gap"]
F5_LINES = "7-1-0\t1.5\tThe prompt.\t7-2-3\t2.0\tThe target.\n8-1-0\t1\tAgain.\t8-1-1\t1\tMore.\n"


def clip(path, length):
    write_audio(Path(path), np.tile([0.1, -0.1], length // 2))


@pytest.fixture
def seed_set():
    for path, length in {
        "en/prompt-wavs/p.wav": 300,
        "en/wavs/a.wav": 500,
        "en/true/b.wav": 700,
        "prompt-wavs/p.wav": 2,
        "out/a.wav": 100,
        "out/b.wav": 200,
        "out/stray.wav": 100,
    }.items():
        clip(path, length)


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_one_run_scores_against_prompt_and_truth(seed_set, run_scorer, start, line_end):
    lines = [
        'a|Said, key, "before|prompt-wavs/p.wav|The text.',
        "b|Before.|prompt-wavs/p.wav|Other.|true/b.wav",
        "",
        "c|Before.|prompt-wavs/p.wav|Never made.",
    ]
    Path("en/meta.lst").write_bytes((start + line_end.join(lines)).encode())
    status, printed = run_scorer(BOTH, "--manifest", "en/meta.lst", "--pred", "out", "--subset")
    rows = read_rows("out.jsonl")
    assert [(row["prompt_gap_samples"], row["gap_samples"]) for row in rows] == [
        (200, 400),
        (100, 500),
    ]
    assert rows[0]["input"]["prompt_text"] == 'Said, key, "before'
    assert rows[0]["input"]["text"] == "The text."
    assert (status, read_summary("out.jsonl")["missing"]) == (0, ["c"])
    assert "Leaving out 1 outputs that en/meta.lst does not list, such as stray.wav" in printed


def test_three_fields(seed_set):
    Path("en/meta.lst").write_text("a.wav|The text.|prompt-wavs/p.wav\n")
    (row,), _ = versa.score(BOTH[:1], "out", manifest="en/meta.lst")
    assert (row["prompt_gap_samples"], row["input"]["text"]) == (200, "The text.")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("b|text", "line 2: expected id.prompt text"),
        ("b|x|prompt-wavs/p.wav|either|or", "line 2: expected"),
        ("a|x|prompt-wavs/p.wav|y", "'a' comes twice"),
    ],
)
def test_a_wrong_line_is_named(seed_set, second, message):
    Path("en/meta.lst").write_text(f"a|x|prompt-wavs/p.wav|y\n{second}\n")
    with pytest.raises(versa.Refusal, match=message):
        versa.score(BOTH[:1], "out", manifest="en/meta.lst")


@pytest.mark.parametrize("root", ["elsewhere", "LibriSpeech/test-clean"])
def test_f5_ids_are_found_in_gt_or_beside_the_list(root):
    for number, key in enumerate(["7-1-0", "7-2-3", "8-1-0", "8-1-1", "9-9-9"], start=2):
        clip(Path(root, *key.split("-")[:2], f"{key}.flac"), 100 * number)
    clip("out/7-2-3.wav", 100)
    Path("pc.lst").write_text(F5_LINES)
    gt = root if root == "elsewhere" else None
    (row,), summary = versa.score(BOTH, "out", gt, manifest="pc.lst", subset=True)
    assert (row["prompt_gap_samples"], row["gap_samples"]) == (100, 200)
    assert (row["input"]["prompt_text"], row["input"]["text"]) == ("The prompt.", "The target.")
    assert summary["missing"] == ["8-1-1"]


def test_prompts_that_are_nowhere_are_refused():
    clip("out/7-2-3.wav", 100)
    Path("pc.lst").write_text(F5_LINES)
    with pytest.raises(versa.Refusal, match=r"no `prompt` was found, such as '7-1-0'.*--gt"):
        versa.score(BOTH[:1], "out", manifest="pc.lst")


def test_an_absent_prompt_fails_its_item_and_other_prompts_are_no_comparison(seed_set, capsys):
    for name, prompt in (("one", "en/wavs/a.wav"), ("other", "en/true/b.wav")):
        records = [{"key": "a", "prompt": prompt}, {"key": "b", "prompt": "gone.wav"}]
        rows, _ = versa.score(BOTH[:1], "out", manifest=records, output_file=name)
    causes = [row.get("error_codes", {}).get("prompt_gap") for row in rows]
    assert causes == [
        None,
        *({"code": c, "side": "reference"} for c in ("unreadable", "missing_input")),
    ]
    assert compare.main(["one", "other"]) == 2
    assert "differ in the `prompt` of 1 of their items" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "level", "against": "prompt"}, "takes no `against`"),
        ({"name": "gap", "against": "prompt"}, "needs --manifest with a `prompt` field"),
    ],
)
def test_against_is_checked_before_scoring(clips, entry, message):
    with pytest.raises(versa.Refusal, match=message):
        versa.score([entry], "pred", "gt")
