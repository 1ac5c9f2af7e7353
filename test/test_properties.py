"""Seeded properties of the readers and the reductions."""

import csv
import io
import json
import unicodedata
from fractions import Fraction

import pytest
from helpers import read_manifest
from hypothesis import given, settings
from hypothesis import strategies as st

from versa import F1, Mean, Ratio, Refusal
from versa.errors import CannotScore
from versa.io.lists import pair_keys, read_audio_list, read_transcripts
from versa.io.openface import read_face
from versa.results.rows import Row
from versa.results.tally import Tally

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

KEYS = st.text("abcé中01_-", min_size=1, max_size=6)
# In a table, apostrophes alone stand for an empty text.
WORDS = st.text("ab é中,;|'\"\\#", max_size=12).map(str.strip).filter(lambda text: text.strip("'"))
TRANSCRIPTS = st.dictionaries(KEYS, WORDS, min_size=1, max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def save(data, path, lines):
    """Write lines with any line end, byte-order mark and blank lines."""
    end = data.draw(st.sampled_from(["\n", "\r\n", "\r"]))
    body = "".join(line + end * data.draw(st.integers(1, 2)) for line in lines)
    body = body.removesuffix(data.draw(st.sampled_from(["", end])))
    path.write_bytes(body.encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig"]))))
    return path


@seeded
@given(TRANSCRIPTS, st.sampled_from([" ", "\t", "   ", " \t"]), st.data())
def test_transcripts_come_back_as_written(folder, transcripts, gap, data):
    lines = [key + gap + text for key, text in transcripts.items()]
    assert read_transcripts(save(data, folder / "text", lines)) == transcripts


@seeded
@given(
    TRANSCRIPTS,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.data(),
)
def test_manifest_reads_what_pythons_csv_module_writes(folder, transcripts, gap, quoting, data):
    table = io.StringIO()
    header = data.draw(st.sampled_from([("key", "text"), ("KEY", "Text")]))
    csv.writer(table, delimiter=gap, quoting=quoting).writerows([header, *transcripts.items()])
    title = data.draw(st.sampled_from([[], ["My test set" + gap]]))
    records = read_manifest(save(data, folder / "m.csv", title + table.getvalue().splitlines()))
    assert records == {key: {"text": text} for key, text in transcripts.items()}


@seeded
@given(
    st.dictionaries(KEYS, st.text(st.characters(exclude_categories=["Cs"])), min_size=1), st.data()
)
def test_json_lines_hold_any_text(folder, transcripts, data):
    escape = data.draw(st.booleans())
    lines = [json.dumps({"key": k, "text": t}, ensure_ascii=escape) for k, t in transcripts.items()]
    records = read_manifest(save(data, folder / "m.jsonl", lines))
    assert records == {key: {"text": text} for key, text in transcripts.items()}


SCRAPS = [
    *'\n\r\t ,;"|:{}[]\0\ufeff~é1',
    "key",
    "pred",
    "frame",
    "AU01_r",
    '{"key":',
    "null",
    "1e999",
]


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (read_transcripts, "text"),
        (read_audio_list, "wav.scp"),
        (read_manifest, "m.csv"),
        (read_manifest, "m.jsonl"),
        (read_face, "face.csv"),
    ],
)
@seeded
@given(st.binary() | st.lists(st.sampled_from(SCRAPS)).map(lambda scraps: "".join(scraps).encode()))
def test_any_bytes_give_records_or_a_message_that_names_the_file(folder, read, name, content):
    (folder / name).write_bytes(content)
    try:
        assert read(folder / name)
    except (Refusal, CannotScore) as error:
        assert name in str(error)


@seeded
@given(st.sets(KEYS, min_size=1), st.sets(KEYS), st.sampled_from(["", ".wav", ".FLAC"]))
def test_keys_pair_with_their_own_counterparts_only(keys, others, suffix):
    spelt = {key: unicodedata.normalize("NFD", key) + suffix for key in keys}
    assert pair_keys(spelt.values(), others) == {spelt[key]: key for key in keys & others}


COUNTS = st.fixed_dictionaries({name: st.integers(0, 50) for name in "abc"})
# Each reduction beside its definition, over the sums of a, b and c and the number of rows.
DEFINITIONS = [
    (Mean("a"), lambda a, b, c, rows: (a, rows)),
    (Ratio(["a", "b"], ["c"]), lambda a, b, c, rows: (a + b, c)),
    (F1("a", "b", "c"), lambda a, b, c, rows: (2 * a, 2 * a + b + c)),
]


def summarised(reduction, rows):
    tally = Tally("step", None, reduction, {})
    for row in rows:
        tally.add(Row(row))
    return tally.entry()


@pytest.mark.parametrize(("reduction", "definition"), DEFINITIONS)
@settings(seeded, max_examples=40)
@given(st.lists(COUNTS, max_size=20), st.integers(0, 3), st.data())
def test_reduction_follows_its_definition_in_any_order(reduction, definition, rows, failed, data):
    top, bottom = definition(*(sum(row[name] for row in rows) for name in "abc"), len(rows))
    failures = [dict.fromkeys("abc") | {"errors": {"step": "why"}}] * failed
    entry = summarised(reduction, data.draw(st.permutations(rows + failures)))
    assert entry["value"] == (float(Fraction(top, bottom)) if bottom else None)
    assert (entry["scored"], entry["failed"]) == (len(rows), failed)
    assert entry["ci95"] == summarised(reduction, rows)["ci95"]
    if entry["ci95"]:
        assert entry["ci95"][0] <= entry["value"] <= entry["ci95"][1]
