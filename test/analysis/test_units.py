"""Speakers and prompts as the units of intervals and tests, without being asked."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import read_summary, strict_json, write_audio
from made_results import pesq_rows, write_results
from scipy import stats

import versa
from versa.bin import aggregate_results, compare, scorer


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pesq_file(name, values, **fields):
    return str(write_results(f"{name}.jsonl", pesq_rows(list(values), **fields)))


def systems(gains, clips=10, field="speaker", **fields):
    """The second system has one gain for each speaker."""
    base = np.linspace(2, 3, clips * len(gains))
    fields[field] = np.repeat([f"s{at}" for at in range(len(gains))], clips).tolist()
    return pesq_file("a", base, **fields), pesq_file("b", base + np.repeat(gains, clips), **fields)


def first(*files, **options):
    return versa.compare(*files, **options)["comparisons"][0]


def peak(pred_x):
    return float(abs(pred_x).max())


@pytest.mark.parametrize("field", ["speaker", "prompt"])
def test_a_field_that_recurs_is_the_unit(field):
    files = systems([0.5, 0.5, 0.5, 0.5, 0.5, -0.5], field=field)
    found = versa.compare(*files)
    (contrast,) = found["comparisons"]
    # By hand, the sign test: five wins of six have p = 2 * 7 / 64.
    assert (contrast["p"], contrast["verdict"], contrast["scope"]) == (14 / 64, "undecided", None)
    assert (found["cluster"], contrast["unit"], contrast["units"]) == (field, field, 6)
    assert found["comparisons"] == versa.compare(*files, cluster=field)["comparisons"]
    entry = read_summary(files[1])["metrics"]["pesq"]
    assert (entry["unit"], entry["ci95"]) == (field, pytest.approx(found["values"][1]["ci95"]))
    by_clip = first(*files, cluster="none")
    assert (by_clip["verdict"], by_clip["unit"], by_clip["scope"]) == ("better", "clip", None)


def test_a_verdict_on_too_few_speakers_says_so_everywhere(capsys):
    files = systems([0.5, 0.4, 0.3, 0.2, -0.1])
    formats = ("json", "csv", "markdown", "latex", "html", "methods")
    assert compare.main([*files, *(f"--{name}={name}" for name in formats)]) == 0
    (found,) = strict_json(Path("json").read_text())["comparisons"]
    assert (found["verdict"], found["scope"]) == ("better", "for these 5 speakers")
    for text in (capsys.readouterr().out, Path("markdown").read_text(), Path("html").read_text()):
        assert "better for these 5 speakers" in text
    assert "differs from a for these 5 speakers" in Path("latex").read_text()
    assert all("for these 5 speakers" in Path(name).read_text() for name in ("csv", "methods"))
    assert read_summary(files[0])["metrics"]["pesq"]["scope"] == "for these 5 speakers"
    assert first(*files, cluster="speaker")["verdict"] == "undecided"
    assert first(*systems([0.5]))["scope"] == "for this speaker"


def test_speakers_enough_for_one_test_but_not_for_three():
    a, b = systems([0.5] * 6)
    assert (first(a, b)["p"], first(a, b)["unit"]) == (2 / 64, "speaker")
    found = versa.compare(a, b, b, all_pairs=True)
    assert {each["scope"] for each in found["comparisons"]} == {"for these 6 speakers"}
    assert {each["unit"] for each in found["values"]} == {"speaker"}
    assert [p["groups"] for p in found["leaderboard"]["metrics"]["pesq"]] == [["a"], ["a"], ["b"]]


def test_each_group_has_its_own_unit():
    files = systems([0.5] * 10, room=["large"] * 80 + ["small"] * 20)
    large, small = (
        g["comparisons"][0] for g in versa.compare(*files, by="room")["groups"].values()
    )
    assert (large["units"], large["scope"], large["verdict"]) == (8, None, "better")
    assert (small["units"], small["scope"]) == (20, "for these 2 speakers")


@pytest.mark.parametrize(
    ("fields", "unit", "units"),
    [
        ({"speaker": list("abcdefghijkl")}, "clip", 12),
        ({"speaker": list("abcdefghijkl"), "prompt": list("aabbccddeeff")}, "prompt", 6),
        ({"speaker": [*"aabbccdd", None, "", "nan", None]}, "speaker", 8),
        ({"speaker": [1, "1", 2, 2.0, 3, " 3", 4, "4.0", 5, 5, 6, 6]}, "speaker", 6),
        ({"prompt": list("abcdefghijkl"), "prompt_digest": list("aabbccddeeff")}, "prompt", 6),
        ({"prompt": ["<array>"] * 12}, "clip", 12),
    ],
)
def test_labels_as_users_have_them(fields, unit, units):
    base = np.linspace(2, 3, 12)
    found = first(pesq_file("a", base, **fields), pesq_file("b", base + 0.1, **fields))
    assert (found["unit"], found["units"], found["scope"]) == (unit, units, None)


def test_systems_with_voices_of_their_own_are_not_refused():
    files = [pesq_file(name, np.linspace(2, 3, 8), speaker=[name] * 8) for name in "ab"]
    assert first(*files)["scope"] == "for this speaker"


def test_false_verdicts_are_as_rare_as_promised():
    generator = np.random.default_rng(0)
    verdicts = [first(*systems(generator.normal(0, 0.2, 10), 8))["verdict"] for _ in range(60)]
    assert stats.binomtest(60 - verdicts.count("undecided"), 60, 0.05, "greater").pvalue > 0.01


def test_every_entrance_gives_one_interval(capsys):
    levels = np.repeat(np.linspace(0.1, 0.8, 8), 4) + np.tile([0, 0.01, 0.02, 0.03], 8)
    speakers = np.repeat(np.arange(8), 4).tolist()
    clips = [np.tile([level, -level], 800) for level in levels]
    for at, clip in enumerate(clips):
        write_audio(Path(f"{at}.wav"), clip)
    lines = (f"{at},{at}.wav,{speaker}\n" for at, speaker in enumerate(speakers))
    Path("m.csv").write_text("key,pred,speaker\n" + "".join(lines))
    Path("r.yaml").write_text("[clipping]")

    def entry(summary):
        found = summary["metrics"]["peak_dbfs"]
        return found["unit"], *(round(end, 2) for end in found["ci95"])

    widths = {}
    for cluster in (None, "none"):
        whole = entry(versa.score("r.yaml", manifest="m.csv", num_workers=0, cluster=cluster)[1])
        flags = ["--score_config=r.yaml", "--manifest=m.csv", "--num_workers=0"]
        flags += ["--cluster=none"] if cluster else []
        for part in "12":
            assert scorer.main([*flags, f"--shard={part}/2", f"--output_file={part}.jsonl"]) == 0
        assert ("for these 4 speakers" in capsys.readouterr().out) == (not cluster)
        aggregate_results.main(["1.jsonl", "2.jsonl", "--output_file=all.jsonl"])
        assert ("resample by speaker" in capsys.readouterr().out) == (not cluster)
        batches = versa.Scorer("r.yaml", fs=16000, cluster=cluster)
        for start in range(0, 32, 5):
            batches(clips[start : start + 5], speaker=speakers[start : start + 5])
        assert entry(read_summary("all.jsonl")) == entry(batches.summary()) == whole
        widths[whole[0]] = whole[2] - whole[1]
    # Four like clips a speaker make the interval by clip too narrow by the root of four.
    assert widths["speaker"] > 2 * widths["clip"]
    with pytest.raises(versa.Refusal, match="a `room` field"):
        versa.score("r.yaml", manifest="m.csv", cluster="room")


@pytest.mark.parametrize("is_read", [False, True])
def test_prompts_as_arrays(is_read):
    def gap(pred_x, prompt):
        return float(pred_x[0] - prompt.samples[0])

    voices = [np.full(160, 0.1 * at) for at in range(1, 7)] * 2
    clips = [np.full(160, 0.05 * at) for at in range(1, 13)]
    metric = versa.metric(audio_fields=["prompt"])(gap) if is_read else peak
    batches = versa.Scorer([metric], fs=16000)
    batches(clips, prompt=voices)
    records = [{"pred": clip, "prompt": voice} for clip, voice in zip(clips, voices, strict=True)]
    for summary in (batches.summary(), versa.score([metric], manifest=records, fs=16000).summary):
        assert [entry["unit"] for entry in summary["metrics"].values()] == ["prompt"]


def test_a_scorer_keeps_eight_bytes_for_a_speaker():
    sizes = []
    for fields in ({}, {"speaker": [f"a long name of speaker {at % 9}" for at in range(100)]}):
        batches = versa.Scorer([peak], fs=16000)
        batches(np.full((100, 160), 0.5), **fields)
        sizes.append(len(pickle.dumps(batches._pooled)))
    assert sizes[1] - sizes[0] == pytest.approx(800, abs=16)


def test_a_rate_of_passes_by_speaker():
    def entry(passes):
        rows = [
            {"key": str(at), "judge_accuracy": value, "input": {"speaker": at // 20}}
            for at, value in enumerate(passes)
        ]
        return read_summary(write_results("a.jsonl", rows))["metrics"]["judge_accuracy"]

    # Five speakers pass always and five never. By hand, the standard error is 1/6, so the 200
    # clips count as 9 * (1.96 / 2.262) ** 2 = 6.76, and Wilson's half-width is 0.301.
    assert entry([1] * 100 + [0] * 100)["ci95"] == pytest.approx([0.199, 0.801], abs=1e-3)


def test_correlations_resample_speakers():
    files = systems([0.5] * 5 + [-0.5])
    ratings = [
        {"system": name, "key": f"u{at:03d}", "rating": at / 20 + (name == "b")}
        for name in "ab"
        for at in range(60)
    ]
    found, by_clip = (versa.correlate(files, ratings=ratings, cluster=c) for c in (None, "none"))
    assert (found["correlations"][0]["unit"], found["verdicts"][0]["undecided"]) == ("speaker", 1)
    assert (by_clip["correlations"][0]["unit"], by_clip["verdicts"][0]["same"]) == ("sentence", 1)
    assert (
        versa.correlate(systems([0.5] * 3, 20), ratings=ratings)["scope"] == "for these 3 speakers"
    )
