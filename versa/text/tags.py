"""Markup in a transcript that nobody says: sound and control tags, recogniser tokens and SSML.

A tag is recognised by its form and its position. The lists of known sounds are for the cases that
form leaves open, such as "(laughs)" in the middle of a sentence.
"""

import re
import unicodedata

import regex

from versa.text.speaker_labels import without_speaker_labels
from versa.text.word_shape import is_function_word

# The sounds and notes that transcribers and recognisers put in brackets.
_EVENT = (
    r"(?:laugh|cough|sigh|gasp|sniff|groan|grunt|yawn|clap|cheer|sing|hum|whisper|shout|scream|sob"
    r"|cry|bark|ring|knock|beep|click|smack|lipsmack|gulp|chatter|murmur|whistl|chuckl|giggl|sneez"
    r"|breath|inhal|exhal|mumbl|snor|sniffl|typ|paus|overlap|stutter|speak|burp|snort|scoff|moan"
    r"|hiccup|stammer|mutter|snicker|wheez|slam)(?:e?s|e|[bmp]?ing)?|cries"
    r"|laughter|applause|music|noises?|sounds?|silence|static|footsteps|throat|crosstalk|speech"
    r"|inaudible|unintelligible|indistinct|indiscernible|unclear|hesitation|filler|foreign|blank"
    r"|unk|unknown|oov|sil|spn|nsn|pad|eos|sos|bos|eps|uh|um|s(?:peaker|pk)? ?\d+"
    r"|musique|rires?|applaudissements|bruits?|toux|soupirs?"
    r"|m[uú]sica|risas?|risos|risate|aplausos?|applausi|ru[ií]do|sil[eê]ncio|tos|suspiros?"
    r"|musik|lachen|lacht|gelächter|applaus|beifall|geräusche?|husten|stille|unverständlich"
    r"|muziek|muzyka|müzik|alkış|музыка|смех|аплодисменты|шум|кашель|неразборчиво"
    r"|موسيقى|ضحك|تصفيق|संगीत|हंसी|음악|웃음|박수|기침|소음"
    r"|(?:背景)?(?:音[乐樂楽]|噪[音声聲]|[杂雜雑]音|[静靜]音|大?笑い?|掌|鼓掌|拍手|咳嗽?|[叹嘆][气氣息]|呼吸"
    r"|沉默|[听聽]不清)[声聲]?"
)
# Words that only describe such an event, as in [upbeat music playing].
_DETAIL = (
    r"audio|background|vocalized|spoken|playing|plays|continues|stops|ends|fades|clears?|clearing"
    r"|loud|soft|quiet|upbeat|gentle|dramatic|instrumental|long|short|heavy|deep|nervous|\w{3,12}ly"
    r"|audience|crowd|people|phone|door|bell|dog|baby|lip|language|no|non|in|and|a|the|his|her"
)
_EVENT_TAG = regex.compile(
    rf"(?i)\W*(?:(?:{_DETAIL})\W+)*(?:{_EVENT})(?:\W+(?:{_EVENT}|{_DETAIL})\b)*+"
    r"(?: \d+(?::\d\d)+)?\W*"
)
# Inside a sentence and in round brackets, these are more often an aside than a sound.
_COMMON_WORD = regex.compile(
    r"\b(?:music|speech|unknown|foreign|blank|pad|static|filler|unclear|(?:type|ring|sound)s?"
    r"|speaking|no|a|the|S\d+|SOS|EOS|UNK?)\b"
)
# SSML's, HTML's and WebVTT's elements, and GigaSpeech's names for punctuation.
_ELEMENT = regex.compile(
    "(?i)speak|break|emphasis|prosody|voice|p|s|w|b|i|u|br|em|strong|v .+"
    "|comma|period|questionmark|exclamationpoint|other"
)
# A closing or empty element, one with attributes, or a model's token such as <|en|> or <0.00>.
_MARKUP = regex.compile(
    r"""/[\w:-]+\s*|[A-Za-z][\w:-]*(?:\s*/|\s.*["'/])\s*|\|[^|]+\||#?\d+\.\d+#?|#\d+#""", regex.S
)
_TIMESTAMP = regex.compile(
    r"\d+(?::\d\d){2}(?:[.,]\d+)?|[\d:.,]+s? --?> [\d:.,]+s?|\d+:\d\d\.\d+|00:\d\d"
)
# Prose has no words like uv_break, %HESITATION or speed=1.2.
_IDENTIFIER = regex.compile(r"%\p{L}+|(?=.*\p{L})\w*_\w*|[A-Za-z]{3,} ?= ?[\w.%+-]+")
# Up to six words and perhaps an amount, as in [thunder rumbles] or [pause 2s].
_PHRASE = regex.compile(
    r"\p{L}[\p{L}\p{M}]*+(?:[ ,:/'-]+[\p{L}\p{M}]++){0,5}(?:[ :-]*\d[\d.]*(?:m?s)?)?"
)
# A bracketed phrase is speech, not a tag, if it matches this or starts with a function word.
_OPENS_PROSE = regex.compile(
    r"(?i)(?:no|not|yes|this|these|those|what|why|how|just|see|also|even|only|maybe|please|thanks?"
    r"|[a-z]|[ivx]+)\b|.*\b(?:i|you|we|is|are|was)\b"
)
# "In" and "with" are function words, but also start stage directions such as [in a sad voice].
_OPENS_DIRECTION = regex.compile(r"(?i)(?:in|with) \w")
_SENTENCE_START = regex.compile(
    r"""(?<=(?:^|[.!?…。:\n\]>}]|[.!?…]["'”)]|(?:^|\s)\([^()]{1,40}\)) {0,9})"""
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_BRACKETS = regex.compile(
    r"""\[[^\[\]]*\]|<[^<>\s](?:="[^"<]*"|='[^'<]*'|[^<>])*+>"""
    r"|\{[^{}]*\}|\([^()]*\)|【[^【】]*】|\*\p{L}[\p{L} ]{1,40}\*"
)
# NIST's %HESITATION, CHAT's &=laughs, Sphinx's ++NOISE++ and Kaldi's !SIL.
_UNBRACKETED = regex.compile(r"(?<!\S)(?:%[A-Z]{2,}|%hesitation|&=[\w:]+|\+\+\w+\+\+|!SIL)(?!\w)")
# A Markdown link, or a word with its pronunciation: only the text in square brackets is spoken.
_LINK = regex.compile(r"\[([^\[\]]*)\]\((?:/|https?:)[^()\[]*\)")
_WIDE_MARK = re.compile("[［］＜＞（）｛｝：！？]")
_MAY_HAVE_TAGS = re.compile(r"[\[<{(【*%&+]|!SIL")
# Angle brackets are dropped only around plain words, so that "x<5 or y>3" keeps its comparisons.
_WORDS = regex.compile(r"\p{L}[\p{L}\p{M}\p{P} ]*(?<! )")


def without_tags(text: str, language: str | None = None) -> str:
    """The text without its tags and speaker labels. Other words in brackets stay.

    >>> without_tags("Speaker 1: [sarcastic] Take <the red> pill (twice).<break/> (sighs)").split()
    ['Take', 'the', 'red', 'pill', '(twice).']
    """
    if not text.isascii():
        text = _WIDE_MARK.sub(lambda mark: unicodedata.normalize("NFKC", mark[0]), text)
    if _MAY_HAVE_TAGS.search(text):
        text = _UNBRACKETED.sub(" ", _LINK.sub(r"\1", text))
        text = _without_bracketed_tags(text, language)
    return without_speaker_labels(text)


def _without_bracketed_tags(text: str, language: str | None) -> str:
    closed = set(regex.findall(r"</([\w:-]+)>", text)) if "</" in text else set()

    def spoken(match: regex.Match) -> str:
        opening, inside, closing = match[0][0], match[0][1:-1], match[0][-1]
        if (opening == "<" and inside in closed) or _is_tag(match, language):
            return " "
        if opening == "<":
            return f" {inside} " if _WORDS.fullmatch(inside) else match[0]
        # An aside may hold tags in another kind of bracket.
        return opening + _without_bracketed_tags(inside, language) + closing

    return _BRACKETS.sub(spoken, text)


def _is_tag(match: regex.Match, language: str | None) -> bool:
    opening, inside = match[0][0], match[0][1:-1].strip()
    if opening == "<" and (_ELEMENT.fullmatch(inside) or _MARKUP.fullmatch(inside)):
        return True
    if len(inside) > 80:
        return False
    is_event = bool(_EVENT_TAG.fullmatch(inside.replace("_", " ")))
    starts_sentence = bool(_SENTENCE_START.match(match.string, match.start()))
    before = match.string[max(0, match.start() - 1) : match.start()]
    after = match.string[match.end() : match.end() + 10].lstrip(" ")[:1]
    if opening in "(*【":
        if is_event:
            return starts_sentence or not _COMMON_WORD.search(inside)
        if opening == "*":
            return False
        if _IDENTIFIER.fullmatch(inside):
            return starts_sentence or inside[0] == "%"
        return starts_sentence and _is_stage_direction(inside, after, language)
    if is_event or _TIMESTAMP.fullmatch(inside) or _IDENTIFIER.fullmatch(inside):
        return True
    if not _is_short_phrase(inside, language):
        return False
    if starts_sentence:
        return True
    # Inside a sentence, brackets also mark an editor's word: 他[不是]好人, "as [Smith] said".
    if _UNSPACED.search(inside):
        return not (before.isalpha() and after.isalpha())
    is_name = inside.istitle() and after.islower()
    # Brackets may also be part of a word or a formula: walk[ed], a<bc and d>e.
    is_attached = before.isascii() and before.isalnum() and (len(inside) < 4 or " " in inside)
    return not (is_name or is_attached)


def _is_short_phrase(inside: str, language: str | None) -> bool:
    """Whether the bracketed words could be a tag: few, and not reading as part of a sentence."""
    if not _PHRASE.fullmatch(inside) or (_UNSPACED.search(inside) and len(inside) > 6):
        return False
    if _OPENS_DIRECTION.match(inside):
        return True
    first = inside.split()[0]
    is_grammar = is_function_word(first, "en") or is_function_word(first, language)
    return not (is_grammar or _OPENS_PROSE.match(inside))


def _is_stage_direction(inside: str, after: str, language: str | None) -> bool:
    """Whether words in round brackets that start a sentence are a stage direction, not an aside.

    A spoken aside in that position starts with a capital, or is followed by a lower-case word.
    """
    if after.islower() or len(inside.split()) > 3 or not _is_short_phrase(inside, language):
        return False
    if _UNSPACED.search(inside):
        return len(inside) > 1 and after.isalpha()
    ends_in_verb = inside.lower().endswith(("s", "ing"))
    if inside.isupper():
        return ends_in_verb and len(inside) > 4
    return inside[0].islower() and (ends_in_verb or after.isalpha() or after in ("(", "["))
