"""A recogniser that is not fooled. What each clip says is known from how it was made."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, SAMPLE, sample_speech, write_audio

import versa
from versa.dsp.repeats import repeat_starts
from versa.io.audio import Clip
from versa.io.lists import read_transcripts
from versa.io.sources import AudioFile
from versa.models.asr.checked import CheckedRecognizer
from versa.models.asr.recognizer import Recognizer
from versa.models.weights import Weights

BASE = "openai/whisper-base"
TEXTS = read_transcripts(SAMPLE / "text")


def row_of(samples, text, name="fwhisper_wer", **options):
    recipe = [{"name": name, "model_tag": BASE, "beam_size": 1, **options}]
    return versa.score(recipe, samples, text=[text], fs=RATE, language="en").rows[0]


@pytest.fixture
def recording(data):
    folder, key = data / "librispeech-other", "1688-142285-0002"
    (file,) = (folder / "audio").glob(f"{key}.*")
    return AudioFile(str(file)).read().samples, read_transcripts(folder / "text")[key]


@pytest.mark.parametrize("name", ["fwhisper_wer", "whisper_wer"])
def test_a_sentence_played_four_times_has_three_times_its_words_inserted(recording, name):
    samples, text = recording
    assert row_of(np.tile(samples, 4), text, name)[name] == pytest.approx(3, abs=0.35)


def test_plain_decoding_is_still_fooled(recording):
    samples, text = recording
    assert row_of(np.tile(samples, 4), text, decoding="plain")["fwhisper_wer"] < 1


def test_a_sentence_after_long_silence_is_written_once(recording):
    samples, text = recording
    assert row_of(np.r_[np.zeros(20 * RATE), samples], text)["fwhisper_wer"] == 0


def test_repeats_are_found_in_another_rendition_and_nowhere_else():
    first, second = (sample_speech("bakery", side) for side in ("gt", "pred"))
    assert repeat_starts(first) == []
    assert repeat_starts(np.r_[first, second]) == [pytest.approx(len(first) / RATE, abs=0.3)]


def test_ordinary_clips_keep_the_plain_transcript_and_get_no_note():
    for key in ("ferry", "library"):
        checked, plain = (
            row_of(sample_speech(key, "pred"), TEXTS[key], decoding=mode)
            for mode in ("checked", "plain")
        )
        assert (checked["fwhisper_hyp_text"], checked.get("notes")) == (
            plain["fwhisper_hyp_text"],
            None,
        )


@dataclass(frozen=True)
class Stubborn(Recognizer):
    """Writes one text whatever it hears, as a recogniser that has run away does."""

    kind = "stubborn"
    text: str = ""

    def decode(self, piece, language):
        return {"text": self.text, "language": "en"}


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("2 " * 200, "ran away"),
        ("", "untranscribed"),
        ("22" * 99, "ran away"),
        ("2, " * 12, "miscount"),
    ],
)
def test_what_cannot_be_mended_is_noted(text, remark):
    model = CheckedRecognizer(Stubborn(Weights("none", "0", Path()), text=text))
    heard = model.one((Clip(sample_speech(), RATE), "en"))
    assert remark in heard["notes"][0]
    # Three seconds of speech hold no more than about 25 digits.
    assert heard["text"].count("2") <= 30


@pytest.mark.parametrize("name", ["fwhisper_wer", "loudness", "clipping", "dnsmos"])
def test_floats_on_a_16_bit_scale_score_as_the_plain_clip_with_a_note(name, tmp_path):
    speech = sample_speech()
    loud = write_audio(tmp_path / "a.wav", speech * 32768, subtype="FLOAT")
    recipe = [{"name": name} | ({"model_tag": BASE} if "wer" in name else {})]
    rows = versa.score(
        recipe, [speech, speech * 32768, loud, speech * 2**31], text=["a"] * 4, fs=RATE
    ).rows
    plain, *scaled, absurd = (
        {k: v for k, v in row.items() if k not in ("key", "input")} for row in rows
    )
    for row in scaled:
        assert "divided by 32768" in row.pop("notes")["input"]
        assert row == plain
    assert absurd["error_codes"][name] == {"code": "invalid_audio", "side": "prediction"}


def test_a_partly_empty_cache_pred_text_is_noted(tmp_path):
    clip = SAMPLE / "gt" / "storm.flac"
    (tmp_path / "m.csv").write_text(f"key,pred,text,cache_pred_text\na,{clip},x,x\nb,{clip},x,\n")
    recipe = [{"name": "fwhisper_wer", "model_tag": BASE}]
    given, empty = versa.score(recipe, manifest=tmp_path / "m.csv").rows
    assert "notes" not in given
    assert "`cache_pred_text` is empty" in empty["notes"]["input"]


def test_more_digits_in_the_second_transcript_are_not_believed():
    model = CheckedRecognizer(Stubborn(Weights("none", "0", Path()), text="2222 2222"))
    heard = model.one((Clip(np.tile(sample_speech(), 2), RATE), "en"))
    assert (len(heard["repeats"]), heard["text"]) == (1, "2222 2222")
