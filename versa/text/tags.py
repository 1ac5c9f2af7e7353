"""Tags in a transcript that nobody says, such as [laughter], <unk> and SSML's <break/>."""

import regex

# The sounds and notes that transcribers and recognisers put in brackets.
_EVENT = (
    r"(?:laugh|cough|sigh|gasp|sniff|groan|grunt|yawn|clap|cheer|sing|hum|whisper|shout|scream|sob"
    r"|cry|bark|ring|knock|beep|click|smack|lipsmack|gulp|chatter|murmur|whistl|chuckl|giggl|sneez"
    r"|breath|inhal|exhal|mumbl|snor|sniffl|typ|paus|overlap|stutter|speak)(?:e?s|e|[bmp]?ing)?"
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
    r"|loud(?:ly)?|soft(?:ly)?|quiet(?:ly)?|upbeat|gentle|dramatic|instrumental|long|short|heavy"
    r"|deep(?:ly)?|audience|crowd|people|phone|door|bell|dog|baby|lip|language|no|non|in|and"
)
_EVENT_TAG = regex.compile(
    rf"(?i)\W*(?:(?:{_DETAIL})\W+)*(?:{_EVENT})(?:\W+(?:{_EVENT}|{_DETAIL})\b)*+\W*"
)
# SSML's and HTML's elements, and GigaSpeech's names for punctuation.
_ELEMENT = regex.compile(
    "(?i)speak|break|emphasis|prosody|voice|p|s|w|b|i|u|br|em|strong"
    "|comma|period|questionmark|exclamationpoint|other"
)
# A closing or empty element, one with attributes, or a model's token such as <|en|>.
_MARKUP = regex.compile(r"""/[\w:-]+\s*|[A-Za-z][\w:-]*(?:\s*/|\s.*["'/])\s*|\|\S+\|""", regex.S)
_TIMESTAMP = regex.compile(r"\d+(?::\d\d){2}(?:[.,]\d+)?|[\d:.,]+ --?> [\d:.,]+|\d+:\d\d\.\d+")
_BRACKETS = regex.compile(r"""\[[^\[\]]*\]|<[^<>\s](?:="[^"<]*"|='[^'<]*'|[^<>])*+>""")
# "x<5 or y>3" holds two comparisons.
_WORDS = regex.compile(r"\p{L}[\p{L}\p{M}\p{P} ]*(?<! )")


def without_tags(text: str) -> str:
    """The text without its tags. Other words in brackets stay.

    >>> without_tags("[MUSIC PLAYING] take <the red> pill<break/>").split()
    ['take', 'the', 'red', 'pill']
    """
    return _BRACKETS.sub(_spoken, text)


def _spoken(match: regex.Match) -> str:
    inside = match[0][1:-1]
    if _EVENT_TAG.fullmatch(inside.replace("_", " ")) or _TIMESTAMP.fullmatch(inside):
        return " "
    if match[0][0] == "[":
        return match[0] if "<" not in inside else f"[{without_tags(inside)}]"
    if (
        _ELEMENT.fullmatch(inside.rstrip())
        or _MARKUP.fullmatch(inside)
        or f"</{inside}>" in match.string
    ):
        return " "
    return f" {inside} " if _WORDS.fullmatch(inside) else match[0]
