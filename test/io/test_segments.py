"""Segments, and what reading many clips from one file costs."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from helpers import RATE, write_audio

import versa
from versa.engine.workers.schedule import chunks_of
from versa.errors import Refusal
from versa.inputs.gather import gather_items
from versa.inputs.locations import source_at
from versa.inputs.options import InputOptions
from versa.io import parquet, sources
from versa.report.media import Recording, gather_sounds

# Each sample is its own index, in steps of 16 bits.
RAMP = np.arange(RATE, dtype=np.int16)


@pytest.fixture(autouse=True)
def ramp(toys):
    write_audio(Path("ramp.wav"), RAMP)


def save(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def span(source):
    """The first sample and the count."""
    samples = source.read().samples
    return round(samples[0] * 32768), len(samples)


def spans(io="auto", **given):
    found = gather_items(given, InputOptions(io)).items
    assert all(span(source_at(i.pred.location(), io=io)) == span(i.pred) for i in found)
    return {item.key: span(item.pred) for item in found}


def test_offset_cuts_and_duration_alone_does_not():
    assert spans(manifest=[{"key": "a", "pred": "ramp.wav", "duration": 0.5}]) == {"a": (0, 16000)}
    # Among a recording's segments, a record without an offset is the one that starts at 0.
    table = "pred;Offset;Duration\nramp.wav;0,25;0,5\nramp.wav;0.5;\nramp.wav;;0.5\n"
    assert spans(manifest=save("m.csv", table)) == {
        "ramp.wav@0.25": (4000, 8000),
        "ramp.wav@0.5": (8000, 8000),
        "ramp.wav": (0, 8000),
    }


def test_offset_cuts_the_record_s_own_audio_or_else_what_its_key_finds():
    record = {"key": "ramp", "offset": 0.5, "end": 0.75}
    (item,) = gather_items({"manifest": [record], "pred": "ramp.wav", "gt": "ramp.wav"}).items
    assert span(item.pred) == span(item.gt) == (8000, 4000)
    assert "offset" not in item.fields
    (item,) = gather_items({"manifest": [record | {"audio": "ramp.wav"}], "pred": "ramp.wav"}).items
    assert (span(item.pred), span(item.gt)) == ((0, 16000), (8000, 4000))


def test_each_toolkit_s_rounding():
    # By hand from their sources: 0.10004 s is 1,600.64 samples, and 0.20008 s is 3,201.28.
    # NeMo truncates offset and duration. Kaldi rounds start and end, and Lhotse start and duration.
    times = {"offset": 0.10004, "duration": 0.10004}
    nemo = save("nemo.json", json.dumps({"audio_filepath": "ramp.wav", **times}))
    assert list(spans(manifest=nemo).values()) == [(1600, 1600)]
    save("data/segments", "u ramp 0.10004 0.20008")
    assert spans(manifest=save("data/wav.scp", "ramp ramp.wav")) == {"u": (1601, 1600)}
    assert spans(manifest=[{"pred": "ramp.wav", **times}]) == {"0": (1601, 1601)}


@pytest.mark.parametrize("name", ["ramp.wav", "ramp.ogg"])
def test_segment_past_the_end_is_null(name):
    write_audio(Path(name), RAMP)
    times = [(0.5, 0.95), (0.5, 1.02), (1.0, 0.005), (0.5, 0)]
    records = [{"pred": name, "offset": offset, "duration": length} for offset, length in times]
    rounded, *failed = versa.score(["level"], manifest=records).rows
    assert rounded["level"] == pytest.approx(0.49, abs=0.05)
    assert "0.450 s past its recording" in rounded["notes"]["input"]
    assert [row["level"] for row in failed] == [None] * 3
    late, later, empty = (row["errors"]["level"] for row in failed)
    assert late == f"the segment ends at 1.520 s, past the end of {name}, which lasts 1.000 s"
    assert "starts at 1.000 s, past the end" in later
    assert "has no samples" in empty


@pytest.mark.parametrize("offset", ["-1", "00:01.5", "1,250", "inf", True])
def test_offset_that_is_not_seconds(offset):
    with pytest.raises(Refusal, match="`offset` must be seconds"):
        spans(manifest=[{"pred": "ramp.wav", "offset": offset}])


def test_times_under_another_name_are_not_passed_over_in_silence(caplog):
    spans(manifest=[{"pred": "ramp.wav", "start": 0.5}])
    assert "--fields offset=start" in caplog.text
    records = [{"key": start, "pred": "ramp.wav", "start": start} for start in (0, 0.5)]
    with pytest.raises(Refusal, match="comes again with another `start`"):
        spans(manifest=records)
    assert len(gather_items({"manifest": records}, InputOptions(fields={"offset": ""})).items) == 2


def test_segments_beside_a_list(caplog):
    write_audio(Path("stereo.wav"), np.c_[RAMP, RAMP + 5])
    scp = save("data/wav.scp", "ramp ramp.wav\nstereo stereo.wav")
    save("data/segments", "u1 ramp 0 0.5\nu2 stereo 0.5 -1 1\nu3 gone 0 1")
    assert spans(pred=scp, gt=scp, text={"u1": "A"}) == {"u1": (0, 8000), "u2": (8005, 8000)}
    assert "1 lines of data/segments have no audio" in caplog.text
    assert [i.key for i in gather_items({"manifest": "data"}).items if not i.pred] == ["u3"]

    assert spans(pred=scp, text={"ramp": "A"})["ramp"] == (0, 16000)
    assert "since text is keyed by recording" in caplog.text
    assert spans(pred=save("data/whole.scp", "ramp ramp.wav")) == {"ramp": (0, 16000)}
    assert spans(pred=save("data/wav.scp", "u1 ramp.wav")) == {"u1": (0, 16000)}


def test_command_runs_once_and_only_with_io_kaldi():
    command = "echo >> ran; cat ramp.wav"
    save("data/wav.scp", f"ramp {command} |")
    save("data/segments", "u1 ramp 0 0.25\nu2 ramp 0.25 0.5")
    source = {"type": "command", "channels": [0], "source": command}
    recording = {"sources": [source], "sampling_rate": RATE, "duration": 1}
    cut = {
        "id": "u",
        "type": "MonoCut",
        "start": 0,
        "duration": 0.5,
        "channel": 0,
        "recording": recording,
    }
    location = f"{command} |#offset=0.25"
    for manifest in ("data", save("cuts.jsonl", json.dumps(cut)), [{"pred": location}]):
        with pytest.raises(Refusal, match="--io kaldi"):
            versa.score(["level"], manifest=manifest)
    assert list(gather_sounds([Recording(location, None)], 10**6).absent.values()) == [
        "not scored from a file"
    ]
    assert not Path("ran").exists()

    rows = versa.score(["level"], manifest="data", io="kaldi").rows
    assert [row["level"] * 32768 for row in rows] == [3999, 7999]
    assert Path("ran").read_text() == "\n"
    write_audio(Path("ramp.wav"), 2 * RAMP)
    assert (
        versa.score(["level"], manifest="cuts.jsonl", io="kaldi").rows[0]["level"] * 32768 == 15998
    )


def test_each_recording_is_sought_in_or_decoded_once(monkeypatch):
    decoded, decode_file = [], sources.decode_file
    monkeypatch.setattr(sources, "decode_file", lambda f, n: decoded.append(n) or decode_file(f, n))
    names = ["a.mp3", "b.ogg", "c.mp3", "d.flac"]
    for name in names:
        write_audio(Path(name), RAMP)
    records = [{"pred": name, "offset": at / 4} for at in range(3) for name in names]
    rows = versa.score(["level"], manifest=records, num_workers=0).rows
    assert decoded == names[:3]
    assert all(row["level"] for row in rows)


@pytest.fixture
def many():
    """A Parquet file of 200 clips in groups of 40; the n-th holds the sample n."""
    cells = []
    for number in range(200):
        soundfile.write(content := io.BytesIO(), RAMP[number:][:8], RATE, format="WAV")
        cells.append({"bytes": content.getvalue(), "path": f"{number}.wav"})
    pq.write_table(pa.table({"audio": cells}), "many.parquet", row_group_size=40)
    return "many.parquet"


def test_each_row_group_is_read_once_whatever_the_order_of_the_predictions(many, monkeypatch):
    file_type, groups = type(parquet.open_parquet(many)), []
    read = file_type.iter_batches
    monkeypatch.setattr(
        file_type, "iter_batches", lambda *a, **k: groups.extend(a[2]) or read(*a, **k)
    )
    shuffled = dict.fromkeys(map(str, np.random.default_rng(0).permutation(200)), "ramp.wav")
    items = gather_items({"manifest": many, "pred": shuffled}).items
    groups.clear()
    for item in items:
        assert span(item.gt) == (int(item.key), 8)
    assert sorted(groups) == [0, 1, 2, 3, 4]
    for row in (199, 198, 0, 57, 41):
        assert span(source_at(f"{many}#column=audio&row={row}")) == (row, 8)


def test_chunks_follow_the_row_groups_until_the_workers_must_share(many):
    items = gather_items({"manifest": many}).items
    sizes = [len(chunk) for chunk in chunks_of(iter(items), items, workers=2, limit=16)]
    assert (sizes[:2], sizes[-1], sum(sizes)) == ([40, 40], 1, 200)


def test_rewritten_file_is_read_anew():
    for first in (0, 100):
        write_audio(Path("x.wav"), RAMP[first:])
        pq.write_table(pa.table({"audio": [Path("x.wav").read_bytes()]}), "x.parquet")
        assert span(source_at("x.parquet#column=audio&row=0#offset=0.5"))[0] == 8000 + first


def test_first_segment_is_not_keyed_as_its_whole_recording():
    records = [{"audio_filepath": "ramp.wav", "offset": at, "duration": 0.5} for at in (0, 0.5)]
    assert spans(manifest=records) == {"ramp.wav@0": (0, 8000), "ramp.wav@0.5": (8000, 8000)}
    assert list(spans(manifest=records[:1])) == ["ramp.wav"]


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ("Offset,End", ""),
        ("offset,end_time", "end=end_time"),
        ("offset,End (s)", "end=End (s)"),
        ("onset,offset", "offset=onset end=offset"),
    ],
)
def test_end_under_another_name(columns, advice):
    given = {"manifest": save("m.csv", f"pred,{columns}\nramp.wav,0.25,0.75\n")}
    if advice:
        with pytest.raises(Refusal, match=re.escape(advice)):
            gather_items(given)
    fields = dict(pair.split("=") for pair in re.split(r" (?=\w+=)", advice) if pair)
    assert span(gather_items(given, InputOptions(fields=fields)).items[0].pred) == (4000, 8000)


def test_empty_offset_among_segments_is_refused():
    with pytest.raises(Refusal, match="line 2 has an `end`, but no `offset`"):
        spans(manifest=save("m.csv", "key,pred,offset,end\na,ramp.wav,,0.5\nb,ramp.wav,0.5,1\n"))


def test_records_that_change_places_are_pointed_out(caplog):
    write_audio(Path("ramp.ogg"), RAMP)
    records = [{"pred": name, "offset": 0.5} for name in ("ramp.ogg", "ramp.wav", "ramp.ogg")]
    gather_items({"manifest": records[:2]})
    assert not caplog.text
    assert [item.key for item in gather_items({"manifest": records}).items] == ["0", "2", "1"]
    assert "Match them by key" in caplog.text


@pytest.mark.parametrize("fs", [None, 48000])
def test_array_is_at_its_record_s_rate(fs):
    records = [{"audio": RAMP, "sampling_rate": RATE, "offset": 0.5}]
    assert span(gather_items({"manifest": records}, InputOptions(fs=fs)).items[0].pred) == (
        8000,
        8000,
    )
