"""Language codes, and what a text's script says about its language and its words."""

import re
from collections.abc import Iterable
from functools import lru_cache

import regex

from versa.errors import CannotScore

# Written without spaces between words, so scored by character.
UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my", "bo"})

_OTHER_NAMES = {"cantonese": "yue", "filipino": "fil", "jp": "ja", "mandarin": "zh"}
# Where Whisper's code is not the standard one.
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
_UNSPACED_SCRIPTS = {
    "zh": r"\p{Han}",
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
    "bo": r"\p{Tibetan}",
}
_KANA = r"\p{Hiragana}\p{Katakana}"
_UNSPACED = "".join(_UNSPACED_SCRIPTS.values()) + _KANA
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")


@lru_cache(1024)
def language_code(written: str | None) -> str | None:
    """Whisper's code for an ISO 639 code, a BCP 47 tag or an English name; None for `auto`.

    >>> [language_code(tag) for tag in ("en-US", "zh_CN", "French", "auto")]
    ['en', 'zh', 'fr', None]
    >>> [language_code(tag) for tag in ("tur", "nb-NO", "fil", "cmn", "yue")]
    ['tr', 'no', 'tl', 'zh', 'yue']

    Raises:
        CannotScore: There is no such language.
    """
    from langcodes import Language

    primary = re.split(r"[-_]", (written or "").strip().lower())[0]
    if primary in ("", "auto"):
        return None
    code = _OTHER_NAMES.get(primary) or (_names().get(primary, "") if len(primary) > 3 else primary)
    if not (re.fullmatch("[a-z]{2,3}", code) and Language.get(code).is_valid()):
        raise CannotScore(
            f"{written!r} is not a language code such as 'en' or 'zh'", code="unsupported_language"
        )
    code = Language.get(code).prefer_macrolanguage().language or code
    return _WHISPER_CODES.get(code, code)


def _names() -> dict[str, str]:
    from babel import Locale

    return {name.lower(): code for code, name in Locale("en").languages.items() if len(code) == 2}


def unspaced_language_of(text: str) -> str | None:
    """The language of a text that is mostly in an unspaced script, else None.

    >>> [unspaced_language_of(text) for text in ("播放Yesterday", "本を読む", "we call it 茶")]
    ['zh', 'ja', None]
    """
    if not _UNSPACED_LETTER.search(text):
        return None
    counts = {code: len(regex.findall(script, text)) for code, script in _UNSPACED_SCRIPTS.items()}
    if kana := len(regex.findall(f"[{_KANA}]", text)):
        counts["ja"] = kana + counts.pop("zh")
    other_words = len(regex.findall(rf"(?V1)[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", text))
    code = max(counts, key=counts.__getitem__)
    return code if counts[code] > other_words else None


HAN = re.compile("([\u4e00-\u9fff])")


def split_han(words: Iterable[str]) -> list[str]:
    """The words, with each Chinese character as a token of its own.

    >>> split_han(["尚街loft时尚", "ok"])
    ['尚', '街', 'loft', '时', '尚', 'ok']
    """
    return [token for word in words for token in HAN.split(word) if token]
