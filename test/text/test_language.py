import pytest

from versa.errors import CannotScore
from versa.text.language import language_code


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("no", "nb nob nor nb-NO Norwegian"),
        ("tl", "fil tgl fil_PH Filipino Tagalog"),
        ("tr", "tur TR Turkish"),
        ("de", "deu ger de-CH"),
        ("zh", "cmn zho chi zh-Hant-TW Mandarin"),
        ("he", "iw heb"),
        ("jw", "jv jav"),
        ("ar", "arb ara"),
        ("ja", "jp jpn"),
    ],
)
def test_iso_codes_tags_and_names_give_whispers_code(code, spellings):
    assert {language_code(written) for written in spellings.split()} == {code}


def test_whispers_own_codes_stay():
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    assert [language_code(code) for code in LANGUAGES] == list(LANGUAGES)


@pytest.mark.parametrize("written", ["xx", "zzq", "Elvish", "e", "12", "中文"])
def test_an_unknown_language_is_unsupported(written):
    with pytest.raises(CannotScore, match="not a language code") as failure:
        language_code(written)
    assert failure.value.code == "unsupported_language"
