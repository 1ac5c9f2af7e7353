"""Language codes, and what a text's script says about its language and its words."""

import re
from collections.abc import Iterable

import regex

from versa.errors import CannotScore

# Written without spaces between words, so scored by character.
UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my", "bo"})

_OTHER_SPELLINGS = {
    "de": ("deu", "ger", "german"),
    "en": ("eng", "english"),
    "es": ("spa", "spanish"),
    "fr": ("fra", "fre", "french"),
    "it": ("ita", "italian"),
    "ja": ("jpn", "jp", "japanese"),
    "ko": ("kor", "korean"),
    "nl": ("nld", "dut", "dutch"),
    "pt": ("por", "portuguese"),
    "ru": ("rus", "russian"),
    "uk": ("ukr", "ukrainian"),
    "zh": ("zho", "chi", "cmn", "chinese", "mandarin"),
}
_CODE_OF = {other: code for code, others in _OTHER_SPELLINGS.items() for other in others}
_UNSPACED_SCRIPTS = {
    "zh": r"\p{Han}",
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
    "bo": r"\p{Tibetan}",
}
_KANA = r"\p{Hiragana}\p{Katakana}"


def language_code(written: str | None) -> str | None:
    """The bare code of a language tag; None for none, or for `auto`.

    >>> [language_code(tag) for tag in ("en-US", "zh_CN", "French", "auto")]
    ['en', 'zh', 'fr', None]
    """
    primary = re.split(r"[-_]", (written or "").strip().lower())[0]
    if primary in ("", "auto"):
        return None
    code = _CODE_OF.get(primary, primary)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise CannotScore(f"{written!r} is not a language code such as 'en' or 'zh'")
    return code


def unspaced_language_of(text: str) -> str | None:
    """The language of a text that is mostly in an unspaced script, else None.

    >>> [unspaced_language_of(text) for text in ("播放Yesterday", "本を読む", "we call it 茶")]
    ['zh', 'ja', None]
    """
    counts = {code: len(regex.findall(script, text)) for code, script in _UNSPACED_SCRIPTS.items()}
    if kana := len(regex.findall(f"[{_KANA}]", text)):
        counts["ja"] = kana + counts.pop("zh")
    unspaced = "".join(_UNSPACED_SCRIPTS.values()) + _KANA
    other_words = len(regex.findall(rf"(?V1)[[\p{{L}}\p{{M}}]--[{unspaced}]]+", text))
    code = max(counts, key=counts.__getitem__)
    return code if counts[code] > other_words else None


HAN = re.compile("([\u4e00-\u9fff])")


def split_han(words: Iterable[str]) -> list[str]:
    """The words, with each Chinese character as a token of its own.

    >>> split_han(["尚街loft时尚", "ok"])
    ['尚', '街', 'loft', '时', '尚', 'ok']
    """
    return [token for word in words for token in HAN.split(word) if token]
