import io
import json
import tracemalloc
from itertools import pairwise
from pathlib import Path

import av
import librosa
import numpy as np
import pytest
import soundfile
from helpers import RATE, sample_speech, write_audio
from hypothesis import given, settings
from hypothesis import strategies as st

import versa
from versa.dsp.framing import split_at_pauses
from versa.io.audio import Clip, reusing_digests
from versa.io.resampling import resample
from versa.io.sources import AudioFile

FORMATS = ["wav", "flac", "ogg", "mp3", "aiff", "rf64", "w64", "caf", "au", "nist"]


def test_every_format_is_read_and_scored_or_too_short(data):
    # Rates and lengths are those that libsndfile and PyAV gave the set's compiler.
    expected = json.loads((data / "formats" / "expected.json").read_text())
    recipe = [{"name": "speaker", "model_tag": "resemblyzer"}]
    scp = data / "formats" / "wav.scp"
    rows = {row["key"]: row for row in versa.score(recipe, scp, scp, num_workers=0).rows}
    assert len(rows) == len(expected)
    for file in expected:
        clip = AudioFile(str(data / "formats" / file["audio"])).read()
        assert clip.rate == file["sample_rate"]
        assert clip.duration_s == pytest.approx(file["seconds"], abs=0.03), file["id"]
        reason = rows[file["id"]].get("errors", {}).get("speaker", "")
        assert ("too short" in reason) == (file["seconds"] < 0.4), file["id"]
        if "text" in file:
            assert rows[file["id"]]["spk_similarity"] == pytest.approx(1)


def test_unreadable_files_keep_their_rows(clips):
    Path("pred/b1.wav").write_text("<html>502 Bad Gateway</html>")
    Path("pred/b2.wav").touch()
    write_audio(Path("pred/b3.wav"), np.zeros(0))
    write_audio(Path("pred/b4.wav"), [0.1, np.nan], subtype="FLOAT")
    write_audio(Path("pred/b5.wav"), [[np.inf, -np.inf], [0, 0], [0, 0]], subtype="FLOAT")
    Path("pred/b6.wav").symlink_to("gone.wav")
    rows, summary = versa.score(["level"], "pred", num_workers=0)
    causes = ["not audio", "0 bytes", "no samples", "non-finite", "non-finite", "No such file"]
    for row, cause in zip(rows[2:-1], causes, strict=True):
        assert row["level"] is None
        assert cause in row["errors"]["level"]
        assert f"pred/{row['key']}" in row["errors"]["level"]
    assert rows[-1]["level"] == 0.5
    entry = summary["metrics"]["level"]
    assert (entry["scored"], entry["failed"], entry["value"]) == (3, 6, 0.875 / 3)


@pytest.mark.parametrize("length_field", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_streamed_wav_without_a_length(tmp_path, length_field):
    path = write_audio(tmp_path / "a.wav", sample_speech())
    content = path.read_bytes()
    path.write_bytes(content[:4] + length_field + content[8:40] + length_field + content[44:])
    np.testing.assert_array_equal(AudioFile(str(path)).read().samples, sample_speech())
    streamed = path.read_bytes()
    path.write_bytes(streamed[:44] + streamed + streamed)
    np.testing.assert_array_equal(AudioFile(str(path)).read().samples, np.tile(sample_speech(), 2))


@pytest.mark.parametrize("suffix", FORMATS)
def test_joined_files_are_read_whole(tmp_path, suffix):
    halves = np.array_split(sample_speech(), 2)
    parts = [write_audio(tmp_path / f"{i}.{suffix}", half) for i, half in enumerate(halves)]
    (tmp_path / "joined").write_bytes(b"".join(part.read_bytes() for part in parts))
    joined = AudioFile(str(tmp_path / "joined")).read()
    padding = 3000 if suffix == "mp3" else 0
    assert len(joined.samples) == pytest.approx(len(sample_speech()), abs=padding)


def test_joined_m4a_files_are_read_whole(tmp_path):
    path = tmp_path / "a.m4a"
    path.write_bytes(encoded("ipod"))
    once = AudioFile(str(path)).read().samples
    path.write_bytes(2 * path.read_bytes())
    np.testing.assert_array_equal(AudioFile(str(path)).read().samples, np.tile(once, 2))


def test_stream_that_changes_its_rate_has_no_score(tmp_path):
    (tmp_path / "a.aac").write_bytes(encoded("adts") + encoded("adts", rate=24000))
    with pytest.raises(versa.CannotScore, match="different sample rates"):
        AudioFile(str(tmp_path / "a.aac")).read()


def encoded(container_format, codec="aac", rate=RATE):
    file = io.BytesIO()
    frame = av.AudioFrame.from_ndarray(np.float32([sample_speech()]), "fltp", "mono")
    frame.sample_rate = rate
    with av.open(file, "w", format=container_format) as container:
        container.metadata["comment"] = 200 * "metadata "
        stream = container.add_stream(codec, rate=rate, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def test_tag_before_a_wav_costs_no_samples(tmp_path):
    file = write_audio(tmp_path / "a.wav", sample_speech())
    # The size is in digits of seven bits: 64 * 128.
    file.write_bytes(b"ID3\3\0\0\0\0\x40\0" + bytes(8192) + file.read_bytes())
    np.testing.assert_array_equal(AudioFile(str(file)).read().samples, sample_speech())


@pytest.mark.parametrize("suffix", FORMATS)
def test_file_that_is_cut_short_has_no_score(tmp_path, suffix):
    file = write_audio(tmp_path / f"a.{suffix}", sample_speech())
    assert len(AudioFile(str(file)).read().samples) == len(sample_speech())
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    with pytest.raises(versa.CannotScore, match=r"cut short|damaged"):
        AudioFile(str(file)).read()


@pytest.mark.parametrize("suffix", FORMATS)
def test_cut_file_joined_to_a_whole_one_has_no_score(tmp_path, suffix):
    file = write_audio(tmp_path / f"a.{suffix}", sample_speech())
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2] + file.read_bytes())
    with pytest.raises(versa.CannotScore, match=r"cut short|damaged"):
        AudioFile(str(file)).read()


@pytest.mark.parametrize(
    ("container_format", "codec"), [("wav", "g722"), ("wav", "libmp3lame"), ("aiff", "pcm_s16be")]
)
def test_long_tags_and_rare_codecs_hide_no_cut(tmp_path, container_format, codec):
    file, content = tmp_path / "a", encoded(container_format, codec)
    file.write_bytes(content)
    assert len(AudioFile(str(file)).read().samples) == pytest.approx(len(sample_speech()), abs=2000)
    file.write_bytes(content[: len(content) * 6 // 10])
    with pytest.raises(versa.CannotScore, match="cut short"):
        AudioFile(str(file)).read()


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_with_lost_pages_has_no_score(tmp_path, subtype):
    file = write_audio(tmp_path / "a.ogg", np.tile(sample_speech(), 3), subtype=subtype)
    pages = [b"OggS" + page for page in file.read_bytes().split(b"OggS")[1:]]
    file.write_bytes(b"".join(pages[:3] + pages[4:]))
    with pytest.raises(versa.CannotScore, match="pages are missing"):
        AudioFile(str(file)).read()
    file.write_bytes(b"".join(pages[:4]) + bytes(sum(map(len, pages[4:]))))
    with pytest.raises(versa.CannotScore, match="damaged after"):
        AudioFile(str(file)).read()
    # A recorded broadcast starts in the middle, and is sound.
    file.write_bytes(b"".join(pages[:2] + pages[3:]))
    assert len(AudioFile(str(file)).read().samples) > len(sample_speech())


def test_wav_header_must_cover_its_file_but_tags_may_follow(tmp_path):
    file = write_audio(tmp_path / "a.wav", sample_speech())
    content = file.read_bytes()
    file.write_bytes(content + b"LIST" + (5001).to_bytes(4, "little") + b"x" * 5001 + bytes(4096))
    assert len(AudioFile(str(file)).read().samples) == len(sample_speech())
    file.write_bytes(content[:40] + (4096).to_bytes(4, "little") + content[44:])
    with pytest.raises(versa.CannotScore, match="covers only 4% of the file"):
        AudioFile(str(file)).read()


def test_length_limit(tmp_path):
    file = write_audio(tmp_path / "a.wav", np.zeros(4 * 3600 + 1), rate=1)
    with pytest.raises(versa.CannotScore, match="limit of 4 hours"):
        AudioFile(str(file)).read()


@pytest.mark.parametrize(("rate", "samples"), [(192_000, 10**9 + 2), (8000, 2 * 10**8)])
def test_file_past_the_limits_is_refused_from_its_header(tmp_path, rate, samples):
    path = write_audio(tmp_path / "a.wav", np.zeros(2), rate, subtype="PCM_U8")
    with path.open("r+b") as file:
        file.seek(40)
        file.write(samples.to_bytes(4, "little"))
        file.truncate(44 + samples)  # A sparse file: it takes no room on disk.
    tracemalloc.start()
    try:
        with pytest.raises(versa.CannotScore, match="limit of 4 hours or 1,000,000,000 samples"):
            AudioFile(str(path)).read()
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_large_file_within_the_limits_is_read_whole(tmp_path):
    speech = np.tile(sample_speech(), 30)
    file = write_audio(tmp_path / "a.wav", speech, subtype="DOUBLE")
    assert file.stat().st_size > 10**7
    np.testing.assert_array_equal(AudioFile(str(file)).read().samples, speech)


@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [("wav", "G721_32"), ("wav", "GSM610"), ("aiff", "GSM610"), ("au", "G723_24")],
)
def test_codecs_that_cannot_seek_are_read_as_soundfile_reads_them(tmp_path, suffix, subtype):
    file = write_audio(tmp_path / f"a.{suffix}", sample_speech(), subtype=subtype)
    np.testing.assert_array_equal(AudioFile(str(file)).read().samples, soundfile.read(file)[0])


def test_inverted_channel_is_not_called_silence(tmp_path):
    file = write_audio(tmp_path / "a.wav", np.outer(sample_speech(), [1, -1]))
    with pytest.raises(versa.CannotScore, match="cancel each other"):
        AudioFile(str(file)).read()


def test_content_decides_the_format_and_the_digest(tmp_path):
    speech = sample_speech()
    files = [
        write_audio(tmp_path / "really_flac.wav", speech, format="FLAC"),
        write_audio(tmp_path / "really_wav.raw", speech, format="WAV", subtype="FLOAT"),
        write_audio(tmp_path / "stereo.wav", np.stack([speech, speech], axis=1)),
    ]
    assert len({AudioFile(str(file)).read().digest for file in files}) == 1


def test_speech_on_one_channel_is_kept(tmp_path):
    speech = sample_speech()
    file = write_audio(tmp_path / "a.wav", np.stack([0 * speech, speech], axis=1))
    np.testing.assert_array_equal(AudioFile(str(file)).read().samples, speech / 2)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_resampling_is_librosas(rate):
    speech = sample_speech()[:9999]
    expected = librosa.resample(speech, orig_sr=RATE, target_sr=rate)
    np.testing.assert_allclose(resample(speech, RATE, rate), expected, atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 200_000))
def test_pieces_cover_the_signal_within_the_limit(length):
    pieces = split_at_pauses(np.random.default_rng(length).normal(size=length), 1000, 30)
    assert (pieces[0].start, pieces[-1].stop) == (0, length)
    assert all(first.stop == second.start for first, second in pairwise(pieces))
    assert all(0 < piece.stop - piece.start <= 30_000 for piece in pieces)


def test_pieces_are_cut_in_a_pause():
    noise = np.random.default_rng(0).normal(size=45_000)
    noise[22_000:22_500] *= 0.01
    assert 22_000 < split_at_pauses(noise, 1000, 30)[0].stop < 22_500


def test_only_an_exact_copy_takes_a_known_clips_digest():
    samples = np.arange(3000.0) / 3000
    known, changed = Clip(samples, 8000), np.where(samples == samples[5], 0, samples)
    copies = [(samples.copy(), 8000), (samples, 16000), (changed, 8000), (samples[1:], 8000)]
    expected = [Clip(*each).digest for each in copies]
    assert known.digest == expected[0]
    with reusing_digests([known]):
        assert [Clip(*each).digest for each in copies] == expected
        assert Clip(*copies[0]).digest is known.digest
