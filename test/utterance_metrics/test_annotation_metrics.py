"""Style, AU alignment and the composite. Every expected value is worked by hand."""

import pytest

import versa
from versa import compute_au_alignment_metrics
from versa.text.action_units import mentioned_units
from versa.utterance_metrics.mer_composite import mer_composite_metric, mer_composite_setup
from versa.utterance_metrics.text_style import text_style_metric

TABLE = "frame,success,AU01_r,AU12_r,AU12_c\n1,1,0.9,0.1,9\n2,1,0.79,2.0,1\n3,1,2.0,0.79,0\n"


@pytest.fixture
def table(tmp_path):
    def write(text=TABLE):
        (tmp_path / "au.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / "au.csv")

    return write


def test_style():
    # Six words in two sentences; "lemon" has two syllables, and "the" and "cake" one.
    assert text_style_metric("The cake! The lemon cake fell.") == pytest.approx(
        {
            "distinct1": 4 / 6,
            "distinct2": 1,
            "repetition_rate": 2 / 6,
            "fkgl": 0.39 * 3 + 11.8 * 7 / 6 - 15.59,
        }
    )


def test_style_keeps_a_decomposed_accent_in_its_word():
    assert text_style_metric("Un re\u0301sume\u0301, un r\u00e9sum\u00e9")["distinct1"] == 2 / 4


def test_style_counts_chinese_by_character_only_where_it_is_most_of_the_text():
    mostly = text_style_metric("她笑，她笑了OK")
    assert (mostly["distinct1"], mostly["distinct2"], mostly["fkgl"]) == (4 / 6, 4 / 5, None)
    assert text_style_metric("She writes 笑笑")["distinct1"] == 1


@pytest.mark.parametrize("text", ["", " ... "])
def test_a_text_without_words_has_no_style(text):
    with pytest.raises(versa.CannotScore, match="no words"):
        text_style_metric(text)


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("She smiles; au06_c, AU1 and AU025", {1, 6, 12, 25}),
        ("smiling, AU 12, unblinking, plateau12, AU120", set()),
        ("Outer brow raiser", {2}),
        ("a brow raiser and the lip corner  puller", {1, 12}),
        ("lip suck, AU28, AU43", set()),
        ("A blink without a smile or jaw drop", {45}),
        ("She doesn’t smile but the lips part", {25}),
        ("Neither a smile nor a blink\nDimpler", {14}),
        ("A nose wrinkler is notable near the dimpler", {9, 14}),
        ("no smile。出现AU4，_AU9_", {4, 9}),
    ],
)
def test_mentions(text, units):
    assert mentioned_units(text) == units


@pytest.mark.parametrize(
    ("frame", "threshold", "scores"),
    [
        (1, 0.8, (0, 0, 0)),
        (2, 0.8, (1, 1, 1)),
        (2, 0.79, (1, 1 / 2, 2 / 3)),
        # Frames 2 and 3 tie for the peak, and the first is taken.
        (None, 0.8, (1, 1, 1)),
    ],
)
def test_alignment_with_a_table(table, frame, threshold, scores):
    found = compute_au_alignment_metrics(table(), frame, "a smile", presence_threshold=threshold)
    assert found == dict(zip(("au_pr", "au_re", "au_f1"), scores, strict=True))


@pytest.mark.parametrize("separator", [", ", ";", "\t"])
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(table, separator):
    saved = f"\ufeff{TABLE},,,,\n\n".replace(",", separator).replace("\n", "\r\n")
    assert compute_au_alignment_metrics(table(saved), 2, "a smile")["au_f1"] == 1


def test_a_neutral_face_must_be_described_as_neutral():
    assert compute_au_alignment_metrics(None, None, "Neutral.", 0.8, {})["au_f1"] == 1
    assert compute_au_alignment_metrics(None, None, "A smile.", 0.8, {})["au_f1"] == 0


@pytest.mark.parametrize(
    ("text", "frame", "reason"),
    [
        (TABLE, 4, "has no frame 4"),
        (TABLE, 0, "has no frame 0"),
        (TABLE.partition("\n")[0], None, "has no rows"),
        (TABLE.replace("_r", "_c"), 1, "no header with columns"),
        (TABLE.replace("2.0", "nan"), 2, "line 3: `au12_r` is 'nan'"),
        (TABLE + "4,1,0", None, "line 5: 3 cells under 5 columns"),
        (TABLE.encode("utf-16"), 1, "not a UTF-8"),
    ],
)
def test_an_unusable_table_gives_its_reason(table, text, frame, reason):
    with pytest.raises(versa.CannotScore, match=reason):
        compute_au_alignment_metrics(table(text), frame, "a smile")


def test_composite_of_all_and_of_some_scores():
    style = {"distinct1": 0.8, "distinct2": 1.0, "repetition_rate": 0.2}
    grounding = {"clip_image_score": 0.65, "clap_audio_score": 0.7, "asr_wer": 0.15}
    weights = mer_composite_setup()
    full = mer_composite_metric(weights, au_f1=1, nli_consistency_score=0.5, **style, **grounding)
    assert full == pytest.approx({"composite_score": 33 + 10 + 12.5 + 16, "scored_weight": 1})
    # A WER of 3 brings grounding down to 0 and no further.
    thin = mer_composite_metric(weights, asr_wer=3, **style)
    assert thin == pytest.approx({"composite_score": 16 / 0.35, "scored_weight": 0.35})
    with pytest.raises(versa.CannotScore, match="no score with a weight"):
        mer_composite_metric(mer_composite_setup(style=0), **style)


def test_frames_in_which_the_face_was_lost_are_left_out(tmp_path):
    header, lost = "frame, success, AU01_r, AU06_r, AU12_r\n", "2, 0, 4.1, 0.0, 0.0\n"
    (table := tmp_path / "face.csv").write_text(header + "1, 1, 0.0, 1.5, 2.0\n" + lost)
    assert versa.au_alignment_metric("AU06 and AU12", table)["au_f1"] == 1
    with pytest.raises(versa.CannotScore, match="no frame 2 with a tracked face"):
        versa.au_alignment_metric("AU01", table, peak_frame=2)
    table.write_text(header + lost)
    with pytest.raises(versa.CannotScore, match="no rows with a tracked face"):
        versa.au_alignment_metric("A neutral face", table)
