"""`versa filter`. The counts and hours are worked by hand."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import REPOSITORY, read_rows, write_audio
from hypothesis import given, settings
from hypothesis import strategies as st

import versa
from versa.__main__ import main
from versa.analysis.conditions import Condition
from versa.errors import Refusal
from versa.io.spreadsheet import cell_text, text_cell

# At 1 Hz, a clip of some hours is small.
HOURS = {"a": 0.25, "b": 0.5, "c": 1, "d": 2}
RECORDS = [
    {"key": "a", "text": "=1+1", "speaker": "007", "duration": "900000", "snr": "-5"},
    {"key": "b", "text": 'Well, "été"\nc,c.wav,;@x', "speaker": "7", "duration": "1800000"},
    {"key": "c", "text": "", "speaker": "-Ann"},
    {"key": "d", "text": "'=早"},
]


def score(recipe=("level",), records=RECORDS, output="out.jsonl"):
    return versa.score(list(recipe), manifest=records, output_file=output, num_workers=0)


@pytest.fixture
def corpus(toys):
    """Clips a to d, which peak at 1/16, 1/8, 1/4 and 1/2."""
    for key, hours in HOURS.items():
        write_audio(Path(f"{key}.wav"), np.tile([hours, -hours], int(1800 * hours)) / 4, rate=1)
    return [record | {"pred": f"{record['key']}.wav"} for record in RECORDS]


@pytest.fixture
def keep(capsys):
    """Gives the exit status, the table's cells by their label, and all that was printed."""

    def run(*conditions, result="out.jsonl", output="kept.jsonl", flags=()):
        capsys.readouterr()
        flags = [*flags, *(part for each in conditions for part in ("--keep", each))]
        try:
            status = main(["filter", str(result), *flags, "--output_file", output])
        except SystemExit as stop:
            status = stop.code
        printed = "".join(capsys.readouterr())
        lines = (re.split(" {2,}", line.strip()) for line in printed.splitlines())
        return status, {label: " ".join(cells) for label, *cells in lines}, printed

    return run


def kept_keys():
    return "".join(row["key"] for row in read_rows("kept.jsonl"))


def test_overlapping_conditions_are_counted_alone_and_together(corpus, keep):
    score(records=corpus)
    status, table, _ = keep("level >= 0.25", "duration>900", "speaker != -ann")
    assert table["level >= 0.25"] == "2 0.750 1 0.500"
    assert table["duration > 900"] == "1 0.250 0 0.000"
    assert table["speaker != -ann"] == "1 1.000 1 1.000"
    assert table["no value for speaker"] == "1 2.000 1 2.000"
    assert (table["Removed in all"], table["Kept"]) == ("4 3.750", "0 0.000")
    assert (status, Path("kept.jsonl").exists()) == (1, False)


@pytest.mark.parametrize(
    ("condition", "keys"),
    [
        ("level<=1.25e-1", "ab"),
        ("duration ≥ 3600", "cd"),
        ("input.duration > 1000000", "b"),
        ("speaker == 007", "a"),
        ("speaker = 7.0", "b"),
        ("speaker < 8", "ab"),
        ("key != c", "abd"),
        ("text == ''", "c"),
        ('text == "=1+1"', "a"),
    ],
)
def test_conditions(corpus, keep, condition, keys):
    score(records=corpus)
    assert (keep(condition)[0], kept_keys()) == (0, keys)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("level", "a shell takes a bare >"),
        ("levle > 1", "Did you mean 'level'?"),
        ("level > 0,1", "needs a plain number"),
        ("level > nan", "needs a plain number"),
        ("level != high", "needs a plain number"),
        ("level > open('ran', 'w')", "needs a plain number"),
        ("0 < level < 1", "a --keep of its own"),
        ("key == a or key == b", "a --keep of its own"),
        ("level => 1", "one of < <="),
        ("text > 1", "cannot be tested on values such as '=1+1'"),
    ],
)
def test_bad_condition_is_refused(corpus, keep, condition, message):
    score(records=corpus)
    status, _, printed = keep(condition)
    assert (status, message in printed, Path("kept.jsonl").exists()) == (2, True, False)


def test_long_ids_are_compared_exactly():
    assert Condition.parse("id == 9007199254740993").holds("9007199254740992") is False


def test_text_that_no_item_has_is_pointed_out(corpus, keep):
    score(records=corpus)
    assert "No item has '-Anne' as its speaker. Did you mean '-Ann'?" in keep("speaker != -Anne")[2]


def test_failed_items_never_pass_and_another_metrics_are_told_apart(corpus, keep):
    Path("a.wav").write_text("not audio")
    del corpus[1]["text"]
    score(["level", "letters"], corpus)
    _, table, printed = keep("level > 0")
    assert kept_keys() == "cd"
    assert (table["level failed"], table["letters failed"]) == ("1 ? 1 ?", "1 0.500 1 0.500")
    assert (table["level > 0"], table["Removed in all"]) == ("0 0.000 0 0.000", "2 0.500+")
    assert "another metric failed: 1, such as b (letters: no transcript" in printed


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.csv", "kept.TSV"])
def test_kept_reads_back_from_another_folder(corpus, keep, monkeypatch, name):
    before = score(records=corpus).rows
    assert keep("level > 0", output=f"sub/{name}")[0] == 0
    monkeypatch.chdir("sub")
    assert score(records=name).rows == before


def test_no_cell_is_a_formula(corpus, keep):
    score(records=[record | {"=x": "+1+1"} for record in corpus])
    keep("level > 0", output="kept.csv")
    with Path("kept.csv").open(encoding="utf-8-sig") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if re.search("(^|;)[=+@-]", cell)] == ["-5"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("'=-; \"\t\na", max_size=6))
def test_shielding_a_text_can_be_undone(text):
    assert cell_text(text_cell(text)) == text


def test_inputs_are_not_overwritten(corpus, keep):
    score(records=corpus)
    Path("link.csv").symlink_to("a.wav")
    for output in ("out.jsonl", "out.jsonl.summary.json", "link.csv"):
        assert "would overwrite the input" in keep("level > 0", output=output)[2]


def test_flat_rows_and_merged_shards(corpus, keep, run_scorer):
    Path("m.jsonl").write_text("\n".join(map(json.dumps, corpus)))
    for part in "12":
        flags = ["--shard", f"{part}/2", "--row_format", "flat", "--output_file", part]
        run_scorer(["level"], "--manifest", "m.jsonl", *flags)
    assert "only shard 2/2" in keep("level > 0.3", result="2")[2]
    main(["aggregate_results", "1", "2", "--output_file", "out.jsonl"])
    assert (keep("level > 0.1")[1]["Kept"], kept_keys()) == ("3 3.500", "bcd")


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.csv"])
def test_separated_sources(corpus, keep, name):
    before = score(records=[{"key": "mix", "pred": ["a.wav", "b.wav"]}]).rows
    assert keep("level > 0", output=name)[1]["Kept"] == "1 0.5000"
    assert score(records=name).rows == before


def test_commands_stay_commands(corpus, keep):
    Path("in.scp").write_text("a cat a.wav |\nb cat b.wav |\n")
    versa.score(["level"], "in.scp", io="kaldi", output_file="out.jsonl", num_workers=0)
    keep("level > 0.1")
    assert versa.score(["level"], manifest="kept.jsonl", io="kaldi").rows[0]["level"] == 0.125
    with pytest.raises(Refusal, match="pass --io kaldi"):
        versa.score(["level"], manifest="kept.jsonl")
    keep("level > 0.1", output="kept.scp")
    assert Path("kept.scp").read_text() == "b cat b.wav |\n"


def test_result_of_the_first_release_gets_its_lengths_by_resuming(clips, keep, run_scorer):
    for name in ("jsonl", "jsonl.summary.json"):
        shutil.copy(REPOSITORY / "test" / "formats" / f"results-v1.{name}", f"out.{name}")
    assert keep("level > 1")[1]["Scored"] == "3 ?"
    assert "no file holds it" in keep("level > 0")[2]
    assert "Score it again with --resume" in keep("duration > 0")[2]
    run_scorer(["level"], "--pred", "pred", "--resume")
    assert keep("duration == 0.1")[1]["Kept"] == "3 0.0001"


def test_lengths_survive_a_pass_that_skips_the_item(corpus, run_scorer):
    Path("m.jsonl").write_text("\n".join(map(json.dumps, corpus)))
    recipe = ["level", {"name": "length", "when": {"speaker": "7"}}]
    run_scorer(recipe, "--manifest", "m.jsonl", "--scoring_mode", "metric")
    seconds = [row["input"]["pred_duration_s"] for row in read_rows("out.jsonl")]
    assert seconds == [900, 1800, 3600, 7200]


@pytest.mark.parametrize(
    ("manifest", "name", "output", "flags"),
    [
        ("*.parquet", "parquet", "kept.parquet", []),
        ("*.tar", "webdataset", "kept.tar", []),
        ("cuts.jsonl.gz", "lhotse", "kept.jsonl.gz", []),
        ("cuts.jsonl.gz", "lhotse", "kept.jsonl", ["--corpus_format"]),
        ("cuts.jsonl.gz", "manifest", "kept.jsonl", []),
        ("*.tar", "manifest", "kept.csv", []),
    ],
)
def test_corpus_is_kept_in_its_own_format_or_ours(toys, keep, manifest, name, output, flags):
    first, *others = score(records=str(REPOSITORY / "test/io/corpora" / manifest)).rows
    assert keep(f"key != {first['key']}", output=output, flags=flags)[0] == 0
    rows, summary = score(records=output)
    assert summary["corpus"]["format"] == name
    assert [(r["key"], r["level"]) for r in rows] == [(r["key"], r["level"]) for r in others]


@pytest.mark.parametrize(
    ("output", "message"),
    [("kept.tar", "must end in .parquet"), ("kept.scp", "a .scp cannot hold the audio")],
)
def test_name_that_cannot_hold_the_corpus(toys, keep, output, message):
    score(records=str(REPOSITORY / "test/io/corpora/*.parquet"))
    status, _, printed = keep("level > 0", output=output)
    assert (status, message in printed, Path(output).exists()) == (2, True, False)


def test_rows_without_names_are_not_mixed_up_in_silence(corpus, keep):
    audio = [Path(record["pred"]).read_bytes() for record in corpus]
    pq.write_table(pa.table({"audio": audio}), "all.parquet")
    score(records="all.parquet")
    printed = keep("key != 0", output="kept.parquet")[2]
    assert "'1' is '0' in kept.parquet" in printed
    # A copy of the corpus is newer, and still holds the same clips.
    os.utime("out.jsonl", (0, 0))
    assert keep("key != 0", output="kept.parquet")[0] == 0


@pytest.mark.parametrize("output", ["kept.parquet", "kept.jsonl"])
@pytest.mark.parametrize("with_pred", [False, True])
def test_rows_that_moved_since_scoring_are_refused(corpus, keep, output, with_pred):
    audio = [Path(record["pred"]).read_bytes() for record in corpus]
    pq.write_table(pa.table({"audio": audio}), "all.parquet")
    recipe, pred = (["level", "gap"], ["a.wav"] * 4) if with_pred else (["level"], None)
    versa.score(recipe, pred, manifest="all.parquet", output_file="out.jsonl", num_workers=0)
    assert keep("key != 0", output=f"before-{output}")[0] == 0
    pq.write_table(pa.table({"audio": audio[::-1]}), "all.parquet")
    os.utime("all.parquet", (0, 0))
    status, _, printed = keep("key != 0", output=output)
    assert (status, Path(output).exists()) == (2, False)
    assert "'1' is no longer the clip that was scored" in printed


def test_subset_that_an_earlier_run_left_in_the_corpus_is_not_filtered(corpus, keep):
    audio = [Path(record["pred"]).read_bytes() for record in corpus]
    Path("data").mkdir()
    pq.write_table(pa.table({"audio": audio}), "data/train.parquet")
    score(records="data")
    assert "would become part of the input" in keep("level > 0.2", output="data/kept.parquet")[2]
    pq.write_table(pa.table({"audio": audio[2:]}), "data/kept.parquet")
    assert (keep("level > 0.2", output="again.parquet")[0], [*Path().glob("again*")]) == (2, [])


@pytest.mark.parametrize("change", [("wav.scp", "a d.wav\nb b.wav\n"), ("text", "a Z\nb B\n")])
def test_kaldi_folder_that_was_edited_since_scoring_is_refused(corpus, keep, change):
    Path("wav.scp").write_text("a a.wav\nb b.wav\n")
    Path("text").write_text("a A\nb B\n")
    score(records="wav.scp")
    os.utime("out.jsonl", (0, 0))
    Path(change[0]).write_text(change[1])
    assert (keep("key == a", output="kept")[0], keep("key == b", output="kept")[0]) == (2, 0)


def test_corpus_that_gave_only_texts_can_be_kept(corpus, keep):
    Path("wav.scp").write_text("a a.wav\nb b.wav\n")
    other = {"a": "c.wav", "b": "d.wav"}
    versa.score(["level", "gap"], other, other, manifest="wav.scp", output_file="out.jsonl")
    assert keep("level > 0.3", output="kept")[0] == 0
    assert Path("kept/wav.scp").read_text() == f"b {Path.cwd() / 'b.wav'}\n"
    os.utime("out.jsonl", (0, 0))
    assert "is newer than its scores" in keep("level > 0.3", output="again")[2]


# The first limits a file's size as a full disk would. Python ignores the signal that goes with it.
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
KILLED = f"{FULL_DISK}; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's unnamed files")
@pytest.mark.parametrize(("fault", "status"), [(FULL_DISK, 1), (KILLED, -25)])
@pytest.mark.parametrize(
    ("manifest", "output"),
    [
        ("wav.scp", "kept"),
        ("wav.scp", "made"),
        ("wav.scp", "new/kept.jsonl"),
        ("wav.scp", "old.jsonl"),
        ("wav.scp", "linked.jsonl"),
        ("metadata.csv", "kept"),
        (REPOSITORY / "test/io/corpora/*.tar", "kept.tar.gz"),
        (REPOSITORY / "test/io/corpora/*.parquet", "kept.parquet"),
    ],
)
def test_output_is_whole_or_absent(corpus, fault, status, manifest, output):
    Path("wav.scp").write_text("a a.wav\n")
    Path("segments").write_text("u a 0 10\n")
    Path("text").write_text("u" + " word" * 2000)
    Path("metadata.csv").write_text("a|" + "word " * 2000)
    write_audio(Path("wavs/a.wav"), [0.5, -0.5])
    score(records=str(manifest))
    Path("out/made").mkdir(parents=True)
    for name in ("old.jsonl", "other.jsonl"):
        Path("out", name).write_text("old")
    Path("out/linked.jsonl").hardlink_to("out/other.jsonl")
    before = {path: path.is_dir() or path.read_text() for path in Path("out").rglob("*")}
    flags = ["filter", "out.jsonl", "--keep", "level > 0", "--output_file", f"out/{output}"]
    program = "import resource, signal, sys; from versa.__main__ import main; "
    program += f"resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); {fault}; sys.exit(main({flags}))"
    done = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    assert {path: path.is_dir() or path.read_text() for path in Path("out").rglob("*")} == before


def test_folder_that_was_made_beforehand(corpus, keep):
    Path("wav.scp").write_text("a a.wav\nb b.wav\n")
    score(records="wav.scp")
    Path("kept").mkdir()
    assert keep("key == b", output="kept")[0] == 0
    assert Path("kept/wav.scp").read_text() == f"b {Path.cwd() / 'b.wav'}\n"
    assert keep("key == a", output="kept")[0] == 2
