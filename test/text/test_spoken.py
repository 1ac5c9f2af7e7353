"""The `auto` normaliser keeps every spoken difference and no other."""

import json
import random
import re
from pathlib import Path

import pytest
from unicode_rbnf import RbnfEngine

from versa.text.edits import word_edits
from versa.text.normalizers import choose_normalizer

MAIN_LANGUAGES = ["en", "zh", "es", "fr", "de"]


def pair(language, reference, hypothesis):
    return choose_normalizer("auto", language, reference).pair(reference, hypothesis)


def same(language, reference, hypothesis):
    expected, heard = pair(language, reference, hypothesis)
    return expected == heard


def labelled_pairs():
    for line in (Path(__file__).parent / "spoken_pairs.txt").read_text("utf-8").splitlines():
        if header := re.fullmatch(r"\[(\w+)\]", line):
            language = header[1]
        elif line and not line.startswith("# "):
            first, *rest = re.split(" (==|!=) ", line)
            for sign, other in zip(rest[::2], rest[1::2], strict=True):
                yield language, first, other, sign == "=="


@pytest.mark.parametrize(("language", "one", "other", "expected"), list(labelled_pairs()))
def test_labelled_pairs_in_either_order(language, one, other, expected):
    assert same(language, one, other) is expected, pair(language, one, other)
    assert same(language, other, one) is expected, pair(language, other, one)


def test_shared_pairs(shared):
    lines = (shared / "cases" / "same-speech.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    for case in map(json.loads, lines):
        texts = case["language"], case["reference"], case["hypothesis"]
        assert same(*texts) is case["same_speech"], case


def number(generator):
    digits = "".join(generator.choices("0001123459", k=generator.randint(1, 7))).lstrip("0")
    return digits or "7"


def near_miss(generator, digits, point):
    """The digits with a sign, a point, a gap or a digit more, or with one digit changed or lost."""
    at = generator.randrange(len(digits))
    before, after = digits[:at], digits[at:]
    return generator.choice(
        [
            f"-{digits}",
            f"0{digits}",
            f"{before or 0}{point}{after}",
            f"{before or 1}, {after}" if after[0] != "0" and len(digits) < 6 else f"{digits}0",
            before + generator.choice("0123456789") + after,
            before + generator.choice("0123456789") + after[1:],
            before + after[1:],
        ]
    )


@pytest.mark.parametrize("language", [*MAIN_LANGUAGES, "ru", "ja", "th", "yo"])
def test_different_numbers_never_compare_equal(language):
    generator = random.Random(language)
    point = "," if language in ("es", "fr", "de", "ru") else "."
    for _ in range(120):
        digits, frame = (
            number(generator),
            generator.choice(["{}", "{}%", "€{}", "{} kg", "ab {} cd"]),
        )
        other = near_miss(generator, digits, point)
        texts = [frame.format(digits), frame.format(other)]
        generator.shuffle(texts)
        assert same(language, *texts) is (digits == other), texts


@pytest.mark.parametrize("language", MAIN_LANGUAGES)
def test_a_number_in_words_matches_its_own_digits_alone(language):
    generator, engine = random.Random(language), RbnfEngine.for_language(language)
    for _ in range(150):
        digits = number(generator)
        words = engine.format_number(int(digits)).text
        assert same(language, words, digits) and same(language, digits, words), words
        other = near_miss(generator, digits, "." if language in ("en", "zh") else ",")
        # "twenty one" does read "20, 1".
        if other != digits and ", " not in other:
            assert not same(language, words, other) and not same(language, other, words), words


@pytest.mark.parametrize("shape", ["{}:{:02}", "${}.{:02}", "{}/{}", "{}/{}/2020", "{}-{}"])
def test_different_times_prices_and_dates_never_compare_equal(shape):
    generator = random.Random(shape)
    for language in MAIN_LANGUAGES * 30:
        one = generator.randint(1, 11), generator.choice([1, 5, 10, 12, 15, 30, 45])
        hour, minute = one
        swapped = (minute % 13 or 1, hour)
        other = generator.choice(
            [(hour + 12, minute), (hour + 1, minute), (hour, 60 - minute), swapped]
        )
        texts = shape.format(*one), shape.format(*other)
        assert same(language, *texts) is (one == other), (language, texts)


def test_no_language_loses_a_number_or_a_sign():
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    texts = ["", "0", "5", "-5", "+5", "5%", "5 km", "$5", "€5", "5.5", "55", "105", "2005", "5:05"]
    for language in [*LANGUAGES, "und"]:
        normalize = choose_normalizer("auto", language, "")
        assert len(set(map(normalize, texts))) == len(texts), language


@pytest.mark.parametrize("language", MAIN_LANGUAGES)
def test_the_reference_does_not_depend_on_the_hypothesis(language):
    generator, normalize = random.Random(language), choose_normalizer("auto", language, "")
    pieces = [
        *"0123456789" * 2,
        *" .,:/-–$€%°'^#&<>x年万½",
        " ",
        "km",
        "st",
        "May",
        "Dr",
        "he's",
        "one",
    ]
    for _ in range(60):
        reference, hypothesis = ("".join(generator.choices(pieces, k=8)) for _ in range(2))
        assert normalize.pair(reference, hypothesis)[0] == normalize(reference)
        assert normalize.pair(reference, "") == (normalize(reference), "")
        assert not same(language, reference, f"{reference} zebra")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "words"),
    [
        ("in 1963", "in 1964", 1, 4),
        ("in 1963", "on one thousand nine hundred sixty three", 1, 4),
        ("call 555-0142", "call five five five oh one four three", 1, 8),
        ("pay $5.50 now", "pay five dollars fifteen cents now", 1, 7),
        ("one two three", "one hundred twenty three", 2, 3),
        ("Dr. Lee's 2 cats", "doctor lee's two hats", 1, 4),
        ("at 3:30 today", "at today", 2, 4),
    ],
)
def test_only_the_wrong_words_count(reference, hypothesis, errors, words):
    edits = word_edits(*pair("en", reference, hypothesis))
    assert (edits.errors, edits.reference_length) == (errors, words)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "shown"),
    [
        ("2.50", "250", "two hundred fifty"),
        ("250", "2.50", "two point five zero"),
        ("305", "3.05", "three point zero five"),
        ("19.63", "1963", "nineteen sixty three"),
        ("21", "twenty, one", "twenty, one"),
        ("twenty. Five", "25", "twenty- five"),
    ],
)
def test_a_wrong_number_is_shown_as_it_is_usually_read(reference, hypothesis, shown):
    assert pair("en", reference, hypothesis)[1] == shown


def test_a_long_text_dense_with_numbers_counts_its_few_errors():
    reference = " ".join(f"room {100 + k % 9 + 1}" for k in range(300))
    names = "one two three four five six seven eight nine".split()  # noqa: SIM905
    heard = [f"{'broom' if k % 30 == 0 else 'room'} one oh {names[k % 9]}" for k in range(300)]
    assert word_edits(*pair("en", reference, " ".join(heard))).errors == 10


@pytest.mark.parametrize("loop", ["thank you very much", "call 911", "in room"])
@pytest.mark.parametrize("between", ["", "and then we all went on"])
def test_a_long_loop_or_omission_does_not_spoil_the_readings_after_it(loop, between):
    names = "one two three four five six seven eight nine".split()  # noqa: SIM905
    written = [f"room {101 + k % 9} {between} key{chr(97 + k % 23)}" for k in range(220)]
    said = [f"room one oh {names[k % 9]} {between} key{chr(97 + k % 23)}" for k in range(220)]
    looped = f" {loop} " * (1500 // len(loop.split()))
    added = len(pair("en", looped, "")[0].split())
    with_loop = " ".join(said[:20]) + looped + " ".join(said[20:])
    assert word_edits(*pair("en", " ".join(written), with_loop)).errors == added
    with_more = " ".join(written[:20]) + looped + " ".join(written[20:])
    assert word_edits(*pair("en", with_more, " ".join(said))).errors == added
