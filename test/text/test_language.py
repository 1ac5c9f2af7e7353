import pytest

from versa import text_wer_metric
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


# The names and codes of the 102 languages in FLEURS's loading script.
FLEURS = """Afrikaans af,Amharic am,Arabic ar,Armenian hy,Assamese as,Asturian ast,Azerbaijani az,
Belarusian be,Bengali bn,Bosnian bs,Bulgarian bg,Burmese my,Catalan ca,Cebuano ceb,
Mandarin Chinese cmn_hans,Cantonese Chinese yue_hant,Croatian hr,Czech cs,Danish da,Dutch nl,
English en,Estonian et,Filipino fil,Finnish fi,French fr,Fula ff,Galician gl,Ganda lg,Georgian ka,
German de,Greek el,Gujarati gu,Hausa ha,Hebrew he,Hindi hi,Hungarian hu,Icelandic is,Igbo ig,
Indonesian id,Irish ga,Italian it,Japanese ja,Javanese jv,Kabuverdianu kea,Kamba kam,Kannada kn,
Kazakh kk,Khmer km,Korean ko,Kyrgyz ky,Lao lo,Latvian lv,Lingala ln,Lithuanian lt,Luo luo,
Luxembourgish lb,Macedonian mk,Malay ms,Malayalam ml,Maltese mt,Maori mi,Marathi mr,Mongolian mn,
Nepali ne,Northern-Sotho nso,Norwegian nb,Nyanja ny,Occitan oc,Oriya or,Oromo om,Pashto ps,
Persian fa,Polish pl,Portuguese pt,Punjabi pa,Romanian ro,Russian ru,Serbian sr,Shona sn,Sindhi sd,
Slovak sk,Slovenian sl,Somali so,Sorani-Kurdish ckb,Spanish es,Swahili sw,Swedish sv,Tajik tg,
Tamil ta,Telugu te,Thai th,Turkish tr,Ukrainian uk,Umbundu umb,Urdu ur,Uzbek uz,Vietnamese vi,
Welsh cy,Wolof wo,Xhosa xh,Yoruba yo,Zulu zu"""


def test_every_fleurs_name_is_its_language():
    codes = dict(entry.strip().rsplit(" ", 1) for entry in FLEURS.split(","))
    assert len({language_code(name) for name in codes}) == 102
    for name, code in codes.items():
        assert language_code(name) == language_code(code), name
        assert text_wer_metric("ba 12 da", "ba 12 da", name)["text_cer"] == 0


def test_whispers_names_and_names_with_a_region_are_read():
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    assert [language_code(name) for name in LANGUAGES.values()] == list(LANGUAGES)
    names = ("English (US)", "Brazilian Portuguese", "Māori", "Chinese (Cantonese)")
    assert [language_code(name) for name in names] == ["en", "pt", "mi", "yue"]
