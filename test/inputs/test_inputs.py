"""Folders, lists, archives and manifests, as people really save them."""

import io
import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import RATE, read_manifest, read_rows, read_summary, write_audio

import versa
from versa.io.lists import pair_keys, read_audio_list

LEVELS = {"a": 0.125, "b": 0.25, "c": 0.5}
SCP = "a pred/a.wav\nb pred/b.wav\nc pred/c.wav\n"


def levels(**inputs):
    return {row["key"]: row["level"] for row in versa.score(["level"], **inputs).rows}


def save(name, text):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize("io_mode", ["auto", "kaldi", "soundfile"])
@pytest.mark.parametrize(
    "text",
    [
        SCP,
        "\ufeff" + SCP.replace("\n", "\r\n"),
        SCP.replace("\n", "\r"),
        "\n \n" + SCP.replace(" ", "\t").replace("\n", " \n\n"),
        SCP.replace("b pred", "\ufeffb pred").rstrip(),
        'a "pred/a.wav"\nb pred\\b.wav\nc   ./pred/c.wav',
    ],
)
def test_list_as_people_save_it(clips, text, io_mode):
    assert levels(pred=save("wav.scp", text), io=io_mode) == LEVELS


def test_paths_with_spaces_and_accents_are_found_from_the_lists_folder(clips):
    write_audio(Path("corpus/mes données/été 1.wav"), [0.5, -0.5])
    assert levels(pred=save("corpus/wav.scp", "x mes données/été 1.wav")) == {"x": 0.5}


def test_working_directory_comes_before_the_lists_folder(clips):
    write_audio(Path("corpus/pred/a.wav"), [0.5, -0.5])
    assert levels(pred=save("corpus/wav.scp", "a pred/a.wav")) == {"a": 0.125}


def test_clips_that_a_folder_cannot_give_count_as_failed(clips):
    for name in ("a.pcm", "b.wav.part", "._d.pcm", "d.pcm", ".e.wav.icloud", "f.mp3.crdownload"):
        Path("pred", name).write_text("x")
    Path("pred/notes.txt.part").write_text("x")
    rows, summary = versa.score(["level"], "pred")
    assert [row["key"] for row in rows[3:]] == ["d", "e.wav", "f.mp3"]
    assert (summary["metrics"]["level"]["scored"], summary["metrics"]["level"]["failed"]) == (3, 3)
    assert "d.pcm has no header" in rows[3]["errors"]["level"]
    assert "is an unfinished download" in rows[5]["errors"]["level"]


def test_folder_is_searched_in_depth_without_its_litter(clips):
    write_audio(Path("pred/s1/a.WAV"), [0.5, -0.5], format="WAV")
    for litter in ("._a.wav", ".DS_Store", "notes.txt", "__MACOSX/a.wav", ".trash/a.wav"):
        Path("pred", litter).parent.mkdir(exist_ok=True)
        Path("pred", litter).write_text("x")
    write_audio(Path("pred/$RECYCLE.BIN/$R1.wav"), [0.5, -0.5])
    Path("pred/s1/loop").symlink_to(Path("pred").resolve())
    assert list(levels(pred="pred")) == ["a.wav", "b.wav", "c.wav", "s1/a.WAV"]


def encoded(peak, **options):
    file = io.BytesIO()
    soundfile.write(file, np.tile([peak, -peak], 400), RATE, **options)
    return file.getvalue()


def test_kaldi_archive_whole_and_by_offset(toys):
    flac = encoded(0.5, format="FLAC")
    entries = {
        "a": encoded(0.125, format="WAV", subtype="PCM_24"),
        "b": encoded(0.25, format="WAV", subtype="PCM_U8"),
        # As kaldiio writes other formats: AUDIO, the size of the length, and the length.
        "c": b"AUDIO\x02" + len(flac).to_bytes(2, "little") + flac,
    }
    archive, lines = b"", ""
    for key, audio in entries.items():
        archive += f"{key} ".encode()
        lines += f"{key} wav.ark:{len(archive)}\n"
        archive += audio
    Path("wav.ark").write_bytes(archive)
    assert levels(pred="wav.ark") == levels(pred=save("wav.scp", lines)) == LEVELS
    (row,) = versa.score(["level"], save("wav.scp", "a wav.ark:3")).rows
    assert "wav.ark:3: no audio at byte 3" in row["errors"]["level"]


@pytest.mark.parametrize("last_format", ["FLAC", "WAV"])
def test_kaldi_archive_of_bare_flac(tmp_path, last_format):
    # Enough entries that some end in bytes which could pass for the start of the next key.
    noise = np.random.default_rng(0).integers(-99, 99, (30, 5000), dtype=np.int16)
    clips, archive, lines = {f"é{n}": clip for n, clip in enumerate(noise)}, b"", ""
    for key, clip in clips.items():
        archive += f"{key} ".encode()
        lines += f"{key} x.ark:{len(archive)}\n"
        file = io.BytesIO()
        soundfile.write(file, clip, RATE, format=last_format if key == "é29" else "FLAC")
        archive += file.getvalue()
    (tmp_path / "x.ark").write_bytes(archive)
    for name in (tmp_path / "x.ark", save(tmp_path / "x.scp", lines)):
        sources = read_audio_list(name)
        assert list(sources) == list(clips)
        np.testing.assert_array_equal([s.read().samples * 32768 for s in sources.values()], noise)


def test_archive_entry_without_a_length_does_not_swallow_the_next(toys):
    wav = encoded(0.25, format="WAV")
    Path("x.ark").write_bytes(b"a RIFF\xff\xff\xff\xff" + wav[8:] + b"b " + wav)
    with pytest.raises(versa.Refusal, match="at byte 2 does not state its length"):
        levels(pred="x.ark")


def test_pipes_run_only_when_asked_for(clips):
    save("wav.scp", "a touch ran; cat pred/a.wav |\nb exit 7 |")
    for io_mode in ("auto", "soundfile"):
        with pytest.raises(versa.Refusal, match=r"line 1: .*--io kaldi"):
            levels(pred="wav.scp", io=io_mode)
    assert not Path("ran").exists()
    first, second = versa.score(["level"], "wav.scp", io="kaldi").rows
    assert first["level"] == 0.125
    assert "status 7" in second["errors"]["level"]


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("--pred", b"a x.wav\nb y.wav\n\na z.wav", "key 'a' comes twice, on lines 1 and 4"),
        ("--text", b"a one\na two", "key 'a' comes twice, on lines 1 and 2"),
        ("--text", b"a one\r\nb caf\xe9", "list, line 2: not UTF-8"),
        ("--text", "a one".encode("utf-16"), "list, line 1: not UTF-8"),
        ("--text", "a one".encode("utf-16-le"), "list, line 1: not UTF-8"),
        pytest.param("--text", b"a " + b"x" * 10**6, "line 1: longer than", id="long-line"),
        ("--text", b"\n", "list is empty"),
        ("--text", b"a\tDr. No\tDoctor No\nb\tHi.\tHi.", "list, line 1: 3 columns"),
        ("--text", b"a\tDr. No\t\nb\tHi there.\tHi there.", "list, line 2: 3 columns"),
        ("--text", b"a\tyes\tspk1", "list, line 1: 3 columns"),
        ("--text", b"a two words\nb\tyes\tspk1", "list, line 2: 3 columns"),
        ("--manifest", b"key,pred,text,\na,a.wav,Good morning, Nora", "line 2: 'Nora' is in a"),
        ("--manifest", b"key,text,,speaker\na,Hi, Nora,s1", "line 2: 'Nora' is in a"),
        ("--manifest", b"key,pred,text,speaker\na,a.wav,Nora", "line 2: 3 cells under 4"),
        ("--manifest", b"key,text,speaker,\na,Hi,s1,\nb,s2,", "line 3: 3 cells under 4"),
        ("--manifest", b"key,text,speaker\na,Hi,s1\nb,Hi, Nora,", "line 3: 4 cells under 3"),
        ("--manifest", b'key,pred,text\na,a.wav,"It was\n\nb,b.wav,late."', "a quote opens"),
        ("--manifest", b'key, text\na, "It was\nb, late."', "line 2: a quote opens"),
        ("--pred", b"pred/a.wav", "line 1: expected `key path`"),
        ("--pred", b"", "no audio found in list"),
        ("--gt", b"x gt/a.wav", "pred, which has 'a.wav', and list, which has 'x'"),
        ("--manifest", b"clip,words\na,b", "no header with a `key` or `pred` column"),
        ("--manifest", b"file,words\na,b", "name that: --fields audio=NAME"),
        ("--manifest", b"key,text\na,one, two", "line 2: 3 cells under 2 columns"),
        ("--manifest", b'key,text\na,"one\nb,two', "line 2: unexpected end of data"),
        ("--manifest", b'key,text\na,"It was\nb,late."', "line 2: a quote opens a cell that"),
        ("--manifest", b"key,text,text\na,b,c", "column 'text' comes twice"),
        ("--manifest", b"key,text\na,b\na,c", "lines 2 and 3"),
    ],
)
def test_bad_list_is_refused(clips, run_scorer, flag, content, message):
    Path("list").write_bytes(content)
    status, printed = run_scorer(["level"], "--pred", "pred", flag, "list")
    assert status == 2
    assert message in printed


def test_sides_pair_by_key_and_the_unpaired_are_reported(clips, run_scorer):
    write_audio(Path("gt/long.wav"), np.tile([0.1, -0.1], 1000))
    save("gt.scp", "z gt/a.wav\nb.flac gt/long.wav\na gt/a.wav")
    save("text", "z.wav ignored\nc hello\na")
    flags = ["--pred", "pred", "--gt", "gt.scp", "--text", "text", "--subset"]
    status, printed = run_scorer(["gap", "level", "letters"], *flags)
    a, b, c = read_rows("out.jsonl")
    assert (a["gap_samples"], b["gap_samples"], c["gap_samples"]) == (200, 400, None)
    assert (a["letters"], a["notes"]) == (0, {"letters": "no letters"})
    assert b["errors"] == {"letters": "no transcript for this key"}
    assert (c["errors"], c["level"]) == ({"gap": "no reference for this key"}, 0.5)
    assert read_summary("out.jsonl")["missing"] == ["z"]
    assert (status, "No prediction for 1 of the keys: z" in printed) == (0, True)


def test_pairing_rules():
    decomposed = unicodedata.normalize("NFD", "été.wav")
    assert pair_keys([decomposed], {"été"}) == {decomposed: "été"}
    assert pair_keys(["a"], {"speaker/a.flac"}) == {"a": "speaker/a.flac"}
    assert pair_keys(["take.1"], {"take.2", "take"}) == {}
    assert pair_keys(["s1/a.wav"], {"s2/a.wav"}) == {}
    assert pair_keys(["a.mp3"], {"a.wav", "a.flac"}) == {}


TABLE = 'key,pred,text,speaker\n001,pred/a.wav,"one, two",s1\n002,pred/b.wav,été,s2\n'
RECORDS = [
    {"key": "001", "pred": "pred/a.wav", "text": "one, two", "speaker": "s1"},
    {"key": "002", "pred": "pred/b.wav", "text": "été", "speaker": "s2", "gt": None},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", TABLE),
        ("m.csv", TABLE.replace("002", "\ufeffkey,pred,text,speaker\n002")),
        ("m.CSV", "\ufeff" + TABLE.replace("\n", "\r\n")),
        ("m.csv", "My test set,,,\n\n" + TABLE.replace("key,pred", " Key , PRED") + ",,,\n"),
        ("m.csv", "key;pred;text;speaker;\n001;pred/a.wav;one, two;s1;\n002;pred/b.wav;été;s2;"),
        (
            "m.tsv",
            "key\tgt\tpred\ttext\tspeaker\n001\t\tpred/a.wav\tone, two\ts1\n"
            "002\t\tpred/b.wav\tété\ts2",
        ),
        ("m.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_manifest_forms_agree(clips, name, text):
    rows = versa.score(["level", "letters"], manifest=save(name, text)).rows
    assert [(r["key"], r["level"], r["letters"], r["input"]["speaker"]) for r in rows] == [
        ("001", 0.125, 8, "s1"),
        ("002", 0.25, 3, "s2"),
    ]


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        (
            'key,pred,text\na,a.wav,"One, two, three\nfour, five, six"',
            ["One, two, three\nfour, five, six"],
        ),
        ('key,pred,text\na,a.wav,"1,2,3\n4,5,6"\nb,b.wav,x', ["1,2,3\n4,5,6", "x"]),
        ('key,text\na,"Well, yes\nNo, then"', ["Well, yes\nNo, then"]),
        (
            'key|text\na|"It was\nb|late," he said\nc|5" nails',
            ['"It was', 'late," he said', '5" nails'],
        ),
        ('key|text\na|"x|y"\nb|z', ["x|y", "z"]),
        (",key,text\n0,a,x,\n1,b,y", ["x", "y"]),
        ("key,text\na,'=1\nb,'Tis", ["=1", "'Tis"]),
    ],
)
def test_text_cells(tmp_path, table, texts):
    records = read_manifest(save(tmp_path / "m.csv", table))
    assert [record["text"] for record in records.values()] == texts


def test_empty_text_cell_is_no_transcript_and_an_apostrophe_an_empty_one(toys, caplog):
    a, b = versa.score(["letters"], manifest=save("m.csv", "key,text\na,\nb,'")).rows
    assert (a["errors"], b["letters"]) == ({"letters": "no transcript for this key"}, 0)
    assert "means no transcript (1, the first on line 2)" in caplog.text


def test_manifest_fields_reach_the_metric_with_their_types(toys):
    Path("set").mkdir()
    Path("set/picture").write_bytes(b"12345")
    save("set/m.csv", 'key,text,weights,image\na,xy,"[1, 2]",picture\nb,xy,three,\nc,xy,,gone')
    a, b, c = versa.score(["letters"], manifest="set/m.csv").rows
    assert a["letters"] == 2 * 3 + 5
    assert "field `weights`" in b["errors"]["letters"]
    assert "cannot read gone" in c["errors"]["letters"]
    Path("set/picture").write_bytes(b"1")
    assert versa.score(["letters"], manifest="set/m.csv").rows[0]["letters"] == 2 * 3 + 1


def test_one_manifest_serves_another_systems_predictions(clips):
    save("m.csv", "key,pred,speaker\na,elsewhere.wav,s1\nz,elsewhere.wav,s2")
    rows, summary = versa.score(["level"], "pred", manifest="m.csv", subset=True)
    assert (rows[0]["level"], rows[0]["input"]["speaker"]) == (0.125, "s1")
    assert summary["missing"] == ["z"]


WAVE = np.tile([0.25, -0.25], 100)


@pytest.mark.parametrize(
    "given",
    [
        {"pred": WAVE, "fs": 8000},
        {"pred": WAVE.tolist(), "fs": 8000},
        {"pred": (WAVE, 8000)},
        {"pred": (8000, (WAVE * 32768).astype(np.int16))},
        {"pred": [np.stack([WAVE, WAVE])], "fs": 8000},
        {"pred": {"0": (np.stack([2 * WAVE, 0 * WAVE], axis=1), 8000)}},
    ],
)
def test_arrays(toys, given):
    (row,) = versa.score(["level"], **given).rows
    assert (row["key"], row["level"], row["level_fs"]) == ("0", 0.25, 8000)


def test_arrays_pair_by_position(toys):
    rows = versa.score(
        ["gap", "letters"], [WAVE, WAVE[:50]], [WAVE, WAVE], ["a", "bc"], fs=RATE
    ).rows
    assert [(row["gap_samples"], row["letters"]) for row in rows] == [(0, 1), (150, 2)]
    assert versa.score(["letters"], WAVE, text="four", fs=RATE).rows[0]["letters"] == 4
    with pytest.raises(versa.Refusal, match="pred has 2 items, but gt has 1"):
        versa.score(["gap"], [WAVE, WAVE], [WAVE], fs=RATE)
    with pytest.raises(versa.Refusal, match="sample rate"):
        versa.score(["level"], WAVE)


def test_ambiguous_arguments_are_refused(toys):
    with pytest.raises(versa.Refusal, match="may be a batch or channels"):
        versa.score(["level"], np.stack([WAVE] * 3), fs=RATE)
    with pytest.raises(versa.Refusal, match="cannot read data/txet"):
        versa.score(["letters"], WAVE, text="data/txet", fs=RATE)
    with pytest.raises(versa.Refusal, match="does not exist"):
        versa.score(["level"], "~$lock.csv")


def test_tensor_from_a_model(toys):
    import torch

    output = torch.tensor(WAVE, dtype=torch.bfloat16, requires_grad=True)[None]
    assert versa.score(["level"], output, fs=RATE).rows[0]["level"] == 0.25


def test_tabs_allow_spaces_in_keys_and_bare_quotes_in_text(clips):
    Path("pred/b.wav").rename("pred/a 2.wav")
    rows = versa.score(["letters"], "pred", text=save("text", "a 2\tone two\nc")).rows
    assert [row["input"].get("text") for row in rows] == ["one two", None, ""]
    table = 'key\ttext\na\t"It was\nb\tlate."\nc\t"Hi," she said\nd\t"a ""b"""'
    rows = versa.score(["letters"], manifest=save("m.tsv", table)).rows
    assert [row["input"]["text"] for row in rows] == [
        '"It was',
        'late."',
        '"Hi," she said',
        'a "b"',
    ]


def test_own_audio_is_never_paired_with_the_bundled_clips(toys):
    write_audio(Path("mine/window.wav"), WAVE)
    with pytest.raises(versa.Refusal, match="stoi needs --gt"):
        versa.score("separate_metrics/stoi", "mine")
