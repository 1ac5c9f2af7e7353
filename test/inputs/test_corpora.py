"""Corpora as their own tools write them. corpora/ is from tools/samples/make_test_corpora.py."""

import gzip
import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from helpers import RATE, REPOSITORY, read_rows, read_summary

import versa
from tools.samples.make_test_corpora import TEXTS, digest
from versa.bin import aggregate_results
from versa.errors import Refusal
from versa.inputs.corpora.formats import write_subset
from versa.inputs.gather import gather_items
from versa.inputs.locations import source_at
from versa.inputs.options import InputOptions
from versa.inputs.protected import result_files
from versa.report.media import Recording, gather_sounds
from versa.results.paths import check_outputs
from versa.results.reader import read_results

STORED = REPOSITORY / "test" / "io" / "corpora"
EXPECTED = json.loads((STORED / "expected.json").read_text())
GLOBS = {"lhotse": "cuts.jsonl.gz", "parquet": "*.parquet", "webdataset": "shard-{000..001}.tar"}
LEVELS = {"a": 0.125, "b": 0.25, "c": 0.5}


def items(manifest, fields=None, **others):
    gathered = gather_items({"manifest": manifest, **others}, InputOptions(fields=fields))
    return {item.key: item for item in gathered.items}


def described(manifest, **options):
    """Each item's peak and text."""
    found = items(manifest, **options).values()
    return [(np.abs(item.pred.waveform().frames).max(), item.text) for item in found]


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def wav(peak):
    soundfile.write(content := io.BytesIO(), [peak, -peak] * 100, RATE, format="WAV")
    return content.getvalue()


def write_tar(name, members, mode="w"):
    with tarfile.open(name, mode) as tar:
        for member, content in members.items():
            header = tarfile.TarInfo(member)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return name


@pytest.fixture
def stored(toys):
    return Path(shutil.copytree(STORED, "corpus"))


@pytest.fixture
def written(clips):
    """The clips a, b and c, with their keys in capitals for texts, in each format of text files."""
    for key in LEVELS:
        for folder, name in (
            ("nemo/audio", key),
            ("kaldi/audio", key),
            ("lj/wavs", key),
            ("cv/clips", key),
            ("libri/dev/19/198", f"19-198-{key}"),
            ("tts/19/198", f"19_198_{key}"),
        ):
            Path(folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(f"pred/{key}.wav", f"{folder}/{name}.wav")

    def lines(form):
        return "".join(form.replace("$", key).replace("^", key.upper()) + "\n" for key in LEVELS)

    nemo = '{"audio_filepath": "audio/$.wav", "duration": 0.01, "text": "^", "speaker": "19"}'
    save("nemo/train.json", lines(nemo))
    save("kaldi/wav.scp", lines("rec_$ audio/$.wav"))
    save("kaldi/segments", lines("$ rec_$ 0.02 -1"))
    save("kaldi/text", lines("$ ^"))
    save("kaldi/utt2spk", lines("$ 19"))
    save("kaldi/spk2utt", "19 a b c\n")
    save("lj/metadata.csv", lines('$|"^|^'))
    header = "client_id\tpath\tsentence\tup_votes\tlocale\n"
    save("cv/validated.tsv", header + lines("19\t$.wav\t^\t2\ten"))
    save("libri/dev/19/198/19-198.trans.txt", lines("19-198-$ ^"))
    save("tts/19/198/19_198.trans.tsv", lines("19_198_$\tRaw\t^") + "19_198_d\tLeft\tout\n")


TEXT_CORPORA = {
    "nemo": "nemo/train.json",
    "kaldi": "kaldi",
    "ljspeech": "lj/metadata.csv",
    "common_voice": "cv/validated.tsv",
    "librispeech": "libri",
    "libritts": "tts",
}


@pytest.mark.parametrize("name", GLOBS)
def test_samples_are_those_of_the_corpus_s_own_library(name):
    found = items(str(STORED / GLOBS[name]))
    assert {key: digest(i.pred.waveform().frames) for key, i in found.items()} == EXPECTED[name]
    for key, item in found.items():
        assert digest(source_at(item.pred.location()).waveform().frames) == EXPECTED[name][key]


def test_labels_carry_over(caplog):
    cuts = items(STORED / "cuts.jsonl.gz")
    assert cuts["whole"].fields == {
        "speaker": "nora",
        "language": "en",
        "mood": "calm",
        "duration": 1.5,
    }
    assert (cuts["turns"].text, "speaker" in cuts["turns"].fields) == ("at seven", False)
    assert cuts["partial"].text is None
    assert "such as partial, hold only part of a supervision" in caplog.text

    row = items(STORED / "train-0.parquet")["garden.flac"]
    assert row.text == TEXTS["garden"]
    assert row.fields == {"speaker_id": 9, "speaker": 9, "language": "en"}

    sample = items(STORED / "shard-000.tar")["ferry"]
    assert sample.text == TEXTS["ferry"]
    assert sample.fields == {"speaker": "nora", "lang": "en", "language": "en"}


@pytest.mark.parametrize("as_windows_saves", [False, True])
@pytest.mark.parametrize(("name", "path"), TEXT_CORPORA.items())
def test_text_formats(written, name, path, as_windows_saves):
    for file in Path(path.split("/")[0]).rglob("*") if as_windows_saves else ():
        if file.is_file() and file.suffix != ".wav":
            save(file, "\ufeff" + file.read_text().replace("\n", "\r\n") + "\r\n")
    rows, summary = versa.score(["level"], manifest=path)
    found = [(row["level"], row["input"]["text"]) for row in rows]
    assert found == [(0.125, "A"), (0.25, "B"), (0.5, "C")]
    assert name == "ljspeech" or {row["input"]["speaker"] for row in rows} == {"19"}
    assert summary["corpus"] == {"paths": [str(Path.cwd() / path)], "format": name, "fields": {}}


@pytest.mark.parametrize("path", list(TEXT_CORPORA.values())[:4])
def test_with_predictions_the_corpus_gives_the_references(written, path):
    rows = versa.score(["gap", "letters"], pred="gt", manifest=path).rows
    # By hand: 1,600 samples against 1,800. Kaldi's segments leave out the first 320.
    assert [row["gap_samples"] for row in rows] == [-520 if path == "kaldi" else -200] * 3
    assert [row["input"]["text"] for row in rows] == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("manifest", "output"),
    [
        ("nemo/train.json", "kept/train.json"),
        ("kaldi", "kept"),
        ("lj", "kept"),
        ("lj/metadata.csv", "lj/kept.csv"),
        ("cv/validated.tsv", "kept/train.tsv"),
        ("corpus/cuts.jsonl.gz", "kept/cuts.jsonl.gz"),
        ("corpus/*.parquet", "kept/all.parquet"),
        ("corpus/*.tar", "kept/all.tar"),
        ("corpus/*.tar", "kept/all.tar.gz"),
    ],
)
def test_subset_holds_the_same_records(written, stored, monkeypatch, manifest, output):
    def contents(rows):
        return [{**row["input"], "pred": None} for row in rows]

    rows, summary = versa.score(["level"], manifest=manifest)
    kept, output = [rows[0], rows[-1]], Path(output).absolute()
    monkeypatch.chdir("gt")
    write_subset(summary["corpus"], [row["key"] for row in kept], output)
    again = versa.score(["level"], manifest=output)
    assert contents(again.rows) == contents(kept)
    assert again.summary["corpus"]["format"] == summary["corpus"]["format"]
    if manifest == "kaldi":
        assert (output / "spk2utt").read_text() == "19 a c\n"
        assert "rec_b" not in (output / "wav.scp").read_text()
    if output.suffix == ".parquet":
        original = pq.read_table(
            [stored.parent.absolute().parent / stored / f"train-{n}.parquet" for n in (0, 1)]
        )
        assert pq.read_table(output).equals(original.take([0, 3]), check_metadata=True)


@pytest.mark.parametrize(
    ("manifest", "keys", "output", "message"),
    [
        ("lj", ["a"], "lj", "would overwrite the input"),
        ("kaldi", ["a"], "kaldi", "must be new or empty"),
        ("kaldi", ["x"], "kept", "no record for 'x'"),
        ("libri", ["19-198-a"], "kept", "cannot be written in the format librispeech"),
        (STORED / "cuts.jsonl.gz", ["whole"], "kept.json", "must end in .jsonl"),
    ],
)
def test_subset_is_refused(written, manifest, keys, output, message):
    with pytest.raises(Refusal, match=message):
        write_subset(gather_items({"manifest": manifest}).corpus, keys, Path(output))


@pytest.mark.parametrize("name", GLOBS)
def test_workers_shards_cache_resume_and_players(stored, toys, run_scorer, name):
    flags = ["--manifest", stored / GLOBS[name], "--verbose", 0]
    assert run_scorer(["level"], *flags, "--num_workers", 2 * (name == "parquet"))[0] == 0
    rows, summary = read_rows("out.jsonl"), read_summary("out.jsonl")
    assert toys() == ["level"] * len(EXPECTED[name])

    assert run_scorer(["level"], *flags, "--resume", "--no_cache")[0] == 0
    assert read_rows("out.jsonl") == rows
    for part in (1, 2):
        run_scorer(["level"], *flags, "--shard", f"{part}/2", "--output_file", f"{part}.jsonl")
    assert aggregate_results.main(["1.jsonl", "2.jsonl", "--output_file", "merged.jsonl"]) == 0
    assert (read_rows("merged.jsonl"), read_summary("merged.jsonl")) == (rows, summary)

    listed = [{"key": row["key"], "pred": row["input"]["pred"]} for row in rows]
    again = versa.score(["level"], manifest=save("kept.json", json.dumps(listed))).rows
    assert [row["level"] for row in again] == [row["level"] for row in rows]
    assert toys() == []

    wanted = [Recording(row["input"]["pred"], row["input"]["pred_digest"]) for row in rows]
    assert list(gather_sounds(wanted, 10**7).sounds) == wanted


@pytest.mark.parametrize(
    ("manifest", "file"),
    [
        ("corpus/*.parquet", "corpus/train-1.parquet"),
        ("corpus/*.tar", "corpus/shard-001.tar"),
        ("corpus/cuts.jsonl.gz", "corpus/call.flac"),
        ("kaldi", "kaldi/text"),
        ("libri", "libri/dev/19/198/19-198.trans.txt"),
    ],
)
def test_no_output_replaces_part_of_a_corpus(written, stored, manifest, file):
    with pytest.raises(Refusal, match="would overwrite the input"):
        versa.score(["level"], manifest=manifest, output_file=file)
    versa.score(["level"], manifest=manifest, output_file="out.jsonl")
    with pytest.raises(Refusal, match="would overwrite the input"):
        check_outputs([Path(file)], result_files(read_results(Path("out.jsonl"))))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("corpus/mixed.jsonl", "the cut 'whole' is a MixedCut"),
        ("corpus/faster.jsonl", "has the transform Speed"),
        ("corpus/array.jsonl", "no one file with all of its channels"),
        ("corpus/recordings.jsonl", "lhotse cut simple"),
        ("corpus/*.arrow", "no file matches"),
        ("corpus/shard-{000..002}.tar", "cannot read corpus/shard-002.tar"),
        (["corpus/shard-000.tar", "corpus/train-0.parquet"], "is in the format webdataset, but"),
        ("pred", "pass a folder of audio as --pred"),
        ("s3://bucket/a.tar", "is a URL"),
        ([{"audio_filepath": "s3://bucket/a.wav"}], "is a URL"),
        ([{"noisy": wav(0.5), "clean": wav(0.25)}], "noisy, clean. Say which"),
        (["corpus/shard-000.tar", "./corpus/../corpus/shard-000.tar"], "comes twice"),
        ([1], "must be a dict, not int"),
    ],
)
def test_refused_by_name(clips, stored, manifest, message):
    with pytest.raises(Refusal, match=f"(?i){message}"):
        items(manifest)


@pytest.mark.parametrize(
    ("name", "size"),
    [("shard-000.tar", 20000), ("train-0.parquet", 20000), ("cuts.jsonl.gz", 300)],
)
def test_file_that_is_cut_short(stored, name, size):
    (stored / name).write_bytes((stored / name).read_bytes()[:size])
    with pytest.raises(Refusal, match=name):
        items(stored / name)


def test_tar_that_is_cut_between_two_samples(toys):
    whole = Path(write_tar("a.tar", {"a.wav": wav(0.5), "b.wav": wav(0.25)})).read_bytes()
    Path("a.tar").write_bytes(whole[:1024])
    with pytest.raises(Refusal, match="cut short"):
        items("a.tar")


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_tar_of_a_folder(toys, mode, caplog):
    members = {
        "./Q&A #1/b.txt": "\ufeffB\r\n".encode(),
        "./Q&A #1/._b.wav": b"\0\5",
        "./a.0.wav": wav(0.125),
        "./README.txt": b"Hello",
        "./Q&A #1/b.WAV": wav(0.25),
    }
    name = write_tar("all.tar.gz" if mode == "w:gz" else "all.tar", members, mode)
    assert described(name) == [(0.125, None), (0.25, "B")]
    assert source_at(items(name)["Q&A #1/b"].pred.location()).read().samples.max() == 0.25
    assert "that have no audio, such as README" in caplog.text


@pytest.mark.parametrize(("name", "mode"), [("all.tar", "w"), ("all.tar.gz", "w:gz")])
def test_tars_joined_with_cat(toys, name, mode):
    parts = [{f"{key}.wav": wav(peak), f"{key}.txt": key.encode()} for key, peak in LEVELS.items()]
    first, *rest = (Path(write_tar(name, part, mode)).read_bytes() for part in parts)
    Path(name).write_bytes(b"".join([first, *rest]))
    assert described(name) == [(0.125, "a"), (0.25, "b"), (0.5, "c")]
    write_subset(gather_items({"manifest": name}).corpus, ["c"], Path("kept.tar"))
    assert described("kept.tar") == [(0.5, "c")]
    for joined, message in (
        ([first, first], "two clips for one key"),
        ([first, b"x" * 600], "cut"),
    ):
        Path(name).write_bytes(b"".join(joined))
        with pytest.raises(Refusal, match=message):
            items(name)


def test_linked_members(clips, caplog):
    links = {
        "early.wav": (tarfile.SYMTYPE, "sub/soft.wav"),
        "sub/soft.wav": (tarfile.SYMTYPE, "../a.wav"),
        "sub/hard.wav": (tarfile.LNKTYPE, "./a.wav"),
        "sub/hard.txt": (tarfile.SYMTYPE, "../a.txt"),
        "outside.wav": (tarfile.SYMTYPE, str(Path("pred/b.wav").absolute())),
        "more": (tarfile.SYMTYPE, "/elsewhere"),
        "loop.wav": (tarfile.SYMTYPE, "loop.wav"),
    }
    with tarfile.open(write_tar("a.tar", {"a.wav": wav(0.5), "a.txt": b"A"}), "a") as tar:
        for name, link in links.items():
            header = tarfile.TarInfo(name)
            header.type, header.linkname = link
            tar.addfile(header)
    rows, summary = versa.score(["level"], manifest="a.tar")
    levels = {row["key"]: row["level"] for row in rows}
    found = dict.fromkeys(["a", "early", "sub/soft", "sub/hard"], 0.5)
    assert levels == found | {"outside": None, "loop": None}
    assert "is a link to a file that the tar lacks" in rows[0]["errors"]["level"]
    assert "Leaving out 1 samples of a.tar that have no audio, such as more" in caplog.text
    write_subset(summary["corpus"], ["sub/hard"], Path("kept.tar"))
    assert described("kept.tar") == [(0.5, "A")]


def test_second_clip_of_a_sample_is_an_item_unless_it_is_a_field(toys, caplog):
    members = {"a.v2.txt": b"Two", "a.v2.wav": wav(0.25), "a.wav": wav(0.125), "a.txt": b"One"}
    write_tar("a.tar", members | {"b.wav": wav(0.5)})
    assert described("a.tar") == [(0.25, "Two"), (0.125, "One"), (0.5, None)]
    assert list(items("a.tar")) == ["a.v2", "a", "b"]
    write_subset(gather_items({"manifest": "a.tar"}).corpus, ["a"], Path("kept.tar"))
    assert described("kept.tar") == [(0.125, "One")]
    assert list(items("a.tar", {"pred": "audio", "gt": "v2"})) == ["a", "b"]
    assert not caplog.text

    write_tar("a.tar", members | {"b.wav": wav(0.5), "b.v2.wav": wav(0.5)})
    assert list(items("a.tar")) == ["a", "b"]
    assert "Each of the 2 samples of a.tar has a second clip, KEY.v2" in caplog.text


def test_transcript_in_a_tar_without_its_clip_is_an_item(toys):
    write_tar("a.tar", {"a.wav": wav(0.5), "a.txt": b"A", "b.txt": b"B", "LICENSE.txt": b"Mine"})
    assert {key: bool(item.pred) for key, item in items("a.tar").items()} == {"a": True, "b": False}


def test_subset_of_a_tar_has_safe_names(toys):
    names = ["../../up.wav", "up.wav", "/root.wav", "x/../../" + "y" * 120 + ".wav", "C:/z.wav"]
    corpus = gather_items({"manifest": write_tar("a.tar", dict.fromkeys(names, wav(0.5)))})
    write_subset(corpus.corpus, [item.key for item in corpus.items], Path("kept.tar"))
    with tarfile.open("kept.tar") as tar:
        safe = ["_/_/up.wav", "up.wav", "root.wav", "x/_/_/" + "y" * 120 + ".wav", "C_/z.wav"]
        assert tar.getnames() == safe
    corpus = gather_items({"manifest": write_tar("a.tar", {"/a.wav": b"", "a.wav": b""})}).corpus
    with pytest.raises(Refusal, match=r"would both be a\.wav"):
        write_subset(corpus, ["/a", "a"], Path("other.tar"))
    assert not Path("other.tar").exists()


@pytest.mark.parametrize("written", ["../private/notes.txt", "link.txt", "{}/private/notes.txt"])
def test_text_files_come_only_from_the_corpus_s_folder(clips, monkeypatch, written):
    def manifest(file):
        record = {"audio_filepath": "pred/a.wav", "text_filepath": file}
        return save("nemo/m.json", json.dumps(record))

    save("private/notes.txt", "Secret")
    save("texts/a.txt", "Of another corpus")
    save("nemo/texts/a.txt", "A")
    Path("nemo/link.txt").symlink_to("../private/notes.txt")
    assert described(manifest("texts/a.txt")) == [(0.125, "A")]
    corpus = gather_items({"manifest": "nemo/m.json"}).corpus
    write_subset(corpus, ["pred/a.wav"], Path("kept/m.json"))
    assert described("kept/m.json") == [(0.125, "A")]
    with pytest.raises(Refusal, match="outside its folder"):
        items(manifest(written.format(Path.cwd())))
    monkeypatch.setenv("VERSA_TEXT_FOLDERS", "private")
    assert described("nemo/m.json") == [(0.125, "Secret")]


def test_libritts_takes_no_text_from_outside_its_folder(written):
    save("tts/19/198/19_198.trans.tsv", "19_198_a\tRaw\tA\n")
    save("tts/19/198/19_198_b.normalized.txt", "B")
    assert [text for _, text in described("tts")] == ["A", "B", None]
    Path("tts/19/198/19_198_c.normalized.txt").symlink_to(Path(save("notes", "Secret")).absolute())
    with pytest.raises(Refusal, match="outside its folder"):
        items("tts")


@pytest.mark.parametrize(
    "column",
    [
        [wav(0.125), wav(0.25)],
        [{"array": [peak, -peak], "sampling_rate": RATE} for peak in (0.125, 0.25)],
        [{"bytes": wav(0.125), "path": None}, {"bytes": None, "path": "pred/b.wav"}],
        ["pred/a.wav", "pred/b.wav"],
    ],
)
def test_audio_in_each_form_from_each_holder(clips, column):
    columns = {"id": ["x", "y"], "audio": column, "transcription": ["A", None]}
    frame = pd.DataFrame(columns)
    frame.to_parquet("a.parquet")
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    for holder in ("a.parquet", frame, frame.set_index("id"), pa.table(columns), columns, records):
        assert described(holder) == [(0.125, "A"), (0.25, None)]
    for pred in (column, iter(column), frame["audio"], frame, "a.parquet"):
        assert [row["level"] for row in versa.score(["level"], pred).rows] == [0.125, 0.25]
    assert versa.score(["level"], column[0]).rows[0]["level"] == 0.125


def test_dataset(stored):
    import datasets

    datasets.Dataset(pq.read_table(stored / "train-0.parquet")).save_to_disk("saved")
    chosen = datasets.load_from_disk("saved").select([2, 0])
    for given in (chosen, chosen.to_iterable_dataset()):
        found = items(given)
        assert list(found) == ["garden.flac", "bakery.flac"]
        for key, item in found.items():
            assert digest(item.pred.waveform().frames) == EXPECTED["parquet"][key]
            assert item.fields["language"] == "en"
    rows = versa.score(["gap"], pred=[np.ones(6000) / 2] * 2, fs=RATE, manifest=chosen).rows
    assert [(row["key"], row["gap_samples"]) for row in rows] == [(key, 400) for key in found]
    with pytest.raises(Refusal, match="splits: train"):
        items(datasets.DatasetDict(train=chosen))


def test_fields_are_mapped(clips, run_scorer):
    save("m.csv", "Clip;Said;Who\npred/a.wav;A;nora\n")
    flags = ["--manifest", "m.csv", "--fields", "audio=Clip", "text=Said"]
    assert run_scorer(["level"], *flags, "speaker=Who")[0] == 0
    (row,) = read_rows("out.jsonl")
    assert (row["level"], row["input"]["text"], row["input"]["speaker"]) == (0.125, "A", "nora")
    assert read_summary("out.jsonl")["corpus"]["fields"]["audio"] == "Clip"
    status, printed = run_scorer(["level"], *flags, "speaker=Whom")
    assert status == 2
    assert "names 'Whom', but the records have only Clip, Said, Who" in printed

    pairs = [{"noisy": wav(0.5), "clean": wav(0.25), "meta": {"said": "A"}}]
    fields = {"pred": "noisy", "gt": "clean", "text": "meta.said"}
    assert described(pairs, fields=fields) == [(0.5, "A")]
    assert items(pairs, fields)["0"].gt.read().samples.max() == 0.25


def test_our_own_manifest_keeps_its_other_fields(clips):
    record = {"id": "x", "pred": "pred/a.wav", "lang": "de", "sentence": "A"}
    Path("m.jsonl.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
    item = items("m.jsonl.gz")["pred/a.wav"]
    assert (item.text, item.fields) == (None, {"id": "x", "lang": "de", "sentence": "A"})


def test_ids_that_repeat_give_way_to_file_names(clips):
    assert list(items([{"id": 1, "audio": f"pred/{key}.wav"} for key in "ab"])) == [
        "pred/a.wav",
        "pred/b.wav",
    ]


def test_ljspeech_s_form_with_a_speaker_is_not_guessed(written):
    save("lj/metadata.csv", "a|Good morning.|nora\nb|Good night.|omar\n")
    with pytest.raises(Refusal, match="Say which is the text"):
        items("lj")
    fields = {"text": "transcription"}
    assert described("lj", fields=fields) == [(0.125, "Good morning."), (0.25, "Good night.")]


@pytest.mark.parametrize("header", ["file_name|sentence\n", ""], ids=["audio folder", "LJSpeech"])
def test_another_split_as_the_working_directory(toys, monkeypatch, header):
    for split, peak in (("train", 0.5), ("test", 0.25)):
        save(f"{split}/metadata.csv", f"{header}0.wav|{split}\n")
        Path(split, "0.wav").write_bytes(wav(peak))
    monkeypatch.chdir("train")
    assert described("../test") == [(0.25, "test")]
    assert list(items("../test")) == ["0.wav"]
    if header:
        both = described("../*/metadata.csv", fields={"key": ""})
        assert both == [(0.25, "test"), (0.5, "train")]


def test_parquet_of_paths_from_the_working_directory(clips):
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    pq.write_table(pa.table({"audio": pa.array([{"path": "pred/b.wav"}], kind)}), "gt/a.parquet")
    assert described("gt/a.parquet") == [(0.25, None)]


@pytest.mark.parametrize("order", [1, -1])
def test_text_that_is_named_after_its_audio(toys, order):
    members = [("a.mic1.wav", wav(0.5)), ("a.mic1.txt", b"A")]
    assert described(write_tar("a.tar", dict(members[::order]))) == [(0.5, "A")]


@pytest.mark.parametrize("quote", ["", '"'])
def test_quotes_that_a_spreadsheet_doubled(written, quote):
    cells = '\t"""No,"" he said."' * 2
    save("lj/metadata.csv", f"{quote}a{quote}{cells}".replace("\t", "|").join(("sep=|\n", "\n")))
    save("tts/19/198/19_198.trans.tsv", f"{quote}19_198_a{quote}{cells}\n")
    assert described("lj")[0] == described("tts")[0] == (0.125, '"No," he said.')


def test_libritts_saved_with_commas(written):
    save("tts/19/198/19_198.trans.tsv", "19_198_a,A,A\n")
    with pytest.raises(Refusal, match="separated by tabs"):
        items("tts")


def test_other_stores_are_refused_by_name(stored):
    shutil.copy(stored / "cuts.jsonl.gz", stored / "cuts.000000.jsonl.gz")
    shutil.copy(stored / "shard-000.tar", stored / "recording.000000.tar")
    for manifest, message in ((stored, "Shar format"), (save("a.arrow", "\0"), "load_from_disk")):
        with pytest.raises(Refusal, match=message):
            items(manifest)
