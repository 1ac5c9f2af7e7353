"""No output of any command replaces or changes an input of a result."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from helpers import REPOSITORY, read_summary

import versa
from versa.__main__ import main
from versa.errors import Refusal

FILES = {
    "pred.scp": "a pred/a.wav\nb pred/b.wav\n",
    "gt.scp": "a gt/a.wav\nb gt/b.wav\nc gt/c.wav\n",
    "text.tsv": "a A\nb B\n",
    "hyp.csv": "a A\nb C\n",
    "utt2lang": "a en\nb en\n",
    "m.jsonl": '{"key": "a", "voice": "pred/c.wav"}\n{"key": "b"}\n',
    "recipe.yaml": "[level, gap]",
    "ratings.csv": "key,rating\na,1\nb,2\n",
}
RUN = {"pred": "pred.scp", "gt": "gt.scp", "text": "text.tsv", "hyp": "hyp.csv"}
RUN |= {"utt2lang": "utt2lang", "manifest": "m.jsonl", "score_config": "recipe.yaml"}
INPUTS = [*RUN.values(), "pred/a.wav", "pred/c.wav", "gt/c.wav", "out.jsonl.summary.json"]
FILTER = "filter out.jsonl --keep level>0.2 --output_file"
COMMANDS = [
    FILTER,
    *(f"compare out.jsonl --{flag}" for flag in ("html", "json", "latex", "csv", "methods")),
    "correlate out.jsonl --ratings ratings.csv --markdown",
    "aggregate_results out.jsonl --output_file",
]


@pytest.fixture
def files(clips):
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.fixture
def is_refused(capsys):
    def run(command, output):
        before = Path(output).is_file() and Path(output).read_bytes()
        status = main([*command.split(), str(output)])
        is_whole = before == (Path(output).is_file() and Path(output).read_bytes())
        return status == 2 and " input " in capsys.readouterr().err and is_whole

    return run


def score(recipe=("level",), **given):
    given = {"score_config": list(recipe), "output_file": "out.jsonl", "num_workers": 0} | given
    return versa.score(**given)


def forget_inputs():
    """Make the summary look like one from fbe078d or 8dd92cd, which recorded no inputs."""
    summary = read_summary("out.jsonl")
    summary.pop("inputs", None)
    Path("out.jsonl.summary.json").write_text(json.dumps(summary))


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_input_from_every_command(files, is_refused, command, is_old):
    score(**RUN, subset=True)
    if is_old:
        forget_inputs()
    for name in [*INPUTS, "out.jsonl", "out.jsonl.details.jsonl"]:
        assert is_refused(command, name), name
    for name in INPUTS:
        for link in (Path.symlink_to,) if is_old else (Path.symlink_to, Path.hardlink_to):
            link(Path("link.csv"), name)
            assert is_refused(command, "link.csv"), name
            Path("link.csv").unlink()


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("name", ["kept.scp", "kept.jsonl", "kept.tsv", "pred/kept.csv"])
def test_a_command_s_own_output_can_be_written_again(files, is_old, name):
    for _ in range(2):
        if not (is_old and Path("out.jsonl").exists()):
            score(pred="pred")
        if is_old:
            forget_inputs()
            os.utime("out.jsonl", (0, 0))
        assert main([*FILTER.split(), name]) == 0
        assert main(["compare", "out.jsonl", "--csv", "t.csv", "--markdown", "t.md"]) == 0


def test_python_s_entrances(files):
    results = score(**RUN, subset=True)
    for name in INPUTS[:-1]:
        for source in ("out.jsonl", results):
            with pytest.raises(Refusal, match="overwrite the input"):
                versa.compare(source, html=name)
            with pytest.raises(Refusal, match="overwrite the input"):
                versa.correlate(source, ratings="ratings.csv", html=name)
        with pytest.raises(Refusal, match="overwrite the input"):
            results.save(name)
    with pytest.raises(Refusal, match="overwrite the input"):
        versa.compare("out.jsonl", manifest="ratings.csv", html="ratings.csv")
    results.save("out.jsonl")


def test_merged_result_keeps_the_inputs_of_every_part(files, is_refused):
    for key in "ab":
        Path(f"{key}.scp").write_text(f"{key} pred/{key}.wav\n")
        Path(f"{key}.csv").write_text(f"key,speaker\n{key},x\n")
        fields = {"speaker": "speaker"} if key == "a" else None
        score(pred=f"{key}.scp", manifest=f"{key}.csv", fields=fields, output_file=key)
    assert main(["aggregate_results", "a", "b", "--output_file", "out.jsonl"]) == 0
    names = ["a.csv", "a.scp", "b.csv", "b.scp"]
    assert read_summary("out.jsonl")["inputs"] == [str(Path(name).absolute()) for name in names]
    assert all(is_refused(FILTER, name) for name in names)


@pytest.mark.parametrize(
    ("given", "refused", "allowed"),
    [
        (
            {"manifest": "shards"},
            ["shards/k.parquet", "shards/k.tar", "shards/metadata.csv"],
            "shards/k.jsonl",
        ),
        (
            {"manifest": ["shards/*.parquet"]},
            ["shards/k.parquet", "alias/k.parquet"],
            "shards/k/k.parquet",
        ),
        ({"manifest": "**/t*.parquet"}, ["new/deep/t.parquet"], "shards/k.parquet"),
        ({"pred": "shards/*.parquet"}, ["shards/k.parquet"], "shards/k.csv"),
        ({"manifest": "kaldi"}, ["kaldi/text", "kaldi/segments", "kaldi/spk2utt"], "kaldi/kept"),
        ({"pred": "kaldi/wav.scp"}, ["kaldi/segments"], "kaldi/kept.scp"),
        ({"pred": "pred"}, ["pred/sub/k.wav"], "pred/metadata.csv"),
        ({"manifest": "nemo.json"}, ["a.txt"], "k.jsonl"),
    ],
)
def test_output_that_would_change_a_corpus(clips, is_refused, monkeypatch, given, refused, allowed):
    # To a glob, this name is a pattern.
    shutil.copytree("pred", "run [1]/pred")
    monkeypatch.chdir("run [1]")
    for folder in ("shards", "kaldi"):
        Path(folder).mkdir()
    shutil.copy(REPOSITORY / "test/io/corpora/train-0.parquet", "shards")
    if "**" not in str(given):
        Path("alias").symlink_to("shards")
    Path("kaldi/wav.scp").write_text("c pred/c.wav\n")
    Path("kaldi/spk2utt").write_text("x c\n")
    Path("a.txt").write_text("A")
    Path("nemo.json").write_text('{"audio_filepath": "pred/c.wav", "text_filepath": "a.txt"}')
    score(**given)
    for name in refused:
        assert is_refused(FILTER, name), name
        with pytest.raises(Refusal, match=" input "):
            score(**given, output_file=name)
    assert main([*FILTER.replace("0.2", "0").split(), allowed]) == 0


def test_reference_that_no_row_names(clips, is_refused):
    score(["level", "set_sizes"], pred="pred", gt="gt")
    assert read_summary("out.jsonl")["inputs"] == [str(Path(n).absolute()) for n in ("gt", "pred")]
    Path("link.csv").hardlink_to("gt/b.wav")
    assert is_refused(FILTER, "link.csv")


def test_files_that_a_recipe_names(clips, is_refused, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("tabled.py").write_text("def peak(pred_x, *, table: str = ''): return float(pred_x.max())")
    Path("table.csv").write_text("mine")
    score([{"name": "tabled:peak", "table": "table.csv"}], pred="pred")
    assert is_refused(FILTER, "tabled.py")
    assert is_refused(FILTER, "table.csv")


def test_project_that_was_moved(files, is_refused):
    Path("old").mkdir()
    shutil.copy("pred.scp", "old")
    score(pred="old/pred.scp")
    Path("old").rename("new")
    assert is_refused(FILTER, "new/pred.scp")


def test_result_that_is_read_through_a_link(files, is_refused):
    score(pred="pred", output_file="real.jsonl")
    Path("out.jsonl").symlink_to("real.jsonl")
    assert is_refused(FILTER, "real.jsonl.summary.json")


def test_old_result_of_a_manifest_given_as_pred(clips, is_refused):
    Path("pred.jsonl").write_text('{"key": "c", "pred": "pred/c.wav"}')
    score(pred="pred.jsonl")
    forget_inputs()
    assert is_refused(FILTER, "pred.jsonl")
