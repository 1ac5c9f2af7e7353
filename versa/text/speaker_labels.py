"""The labels that say who speaks each turn of a script, such as "Speaker 1:" or "Ann:"."""

from collections import Counter

import regex

# A turn may start after any sentence, because `key text` files lose a script's line breaks.
_TURN_START = r"""(?<=(?:^|\n|[.!?…。]["'”)]?)[ \t>*-]{0,9})"""
_COLON = r"(?: {0,3}\([^()]{1,30}\))?[ *]{0,4}:(?!\d\d|//)"
_ROLE = (
    "speaker|spk|spkr|narrator|interviewer|interviewee|moderator|host|guest|agent|customer|caller"
    "|operator|user|assistant|sprecher(?:in)?|locuteur|hablante|orador|спикер|화자"
    "|说话人|說話人|发言人|發言人|主持人|旁白|話者"
)
_NUMBERED_ROLE = "s|person|voice|participant|character|man|woman|male|female"
_NUMBER = r"[ _#-]{0,2}(?:\d{1,3}|[A-Z]|(?i:one|two|three|four)|[一二三四])"
_ROLE_LABEL = regex.compile(
    rf"{_TURN_START}(?:(?i:{_ROLE})(?:{_NUMBER})?|(?i:{_NUMBERED_ROLE})[ _]?\d{{1,3}}"
    rf"|(?i:person|voice) [A-Z]){_COLON}"
    rf"|\b(?:Speaker|SPEAKER){_NUMBER}{_COLON}"
)
_NAME = r"\p{Lu}[\p{L}\p{M}'-]{0,20}"
_NAME_LABEL = regex.compile(
    rf"{_TURN_START}(?P<name>(?:(?i:dr|mrs?|ms|prof)\. )?{_NAME}(?: {_NAME}){{0,2}}"
    rf"|\p{{Han}}{{1,4}}(?<![说說道问問答喊是])){_COLON}"
)
# Words that introduce a sentence, as in "Note:". They are read aloud, and are not speaker names.
_HEADING = regex.compile(
    r"(?i)\b(?:note|warning|caution|tip|hint|example|question|answer|problem|solution|reason|result"
    r"|pro|con|fact|myth|step|chapter|part|option|plan|rule|first|second|third|update|summary"
    r"|subject|title|name|date|time|remember|important|said|says|asked|replied"
    r"|ingredient|method|direction|instruction|background|objective|goal|conclusion|source)s?\b"
    r"|注意|提示|警告|例如|问题|答案"
)


def without_speaker_labels(text: str) -> str:
    """The text without its speaker labels.

    A role such as "Speaker 1" or "Narrator" is always removed; a name only in a dialogue.

    >>> without_speaker_labels("Ann: Ready? Bo: Yes. Ann: He said: go.").split()
    ['Ready?', 'Yes.', 'He', 'said:', 'go.']
    """
    if ":" not in text:
        return text
    labels = [match for match in _NAME_LABEL.finditer(text) if not _HEADING.search(match["name"])]
    if _is_dialogue(text, labels):
        starts = {match.start() for match in labels}
        text = _NAME_LABEL.sub(lambda match: " " if match.start() in starts else match[0], text)
    return _ROLE_LABEL.sub(" ", text)


def _is_dialogue(text: str, labels: list[regex.Match]) -> bool:
    """Whether the labels name two or more speakers, and are not a form's fields ("City: Oslo")."""
    turns = Counter(match["name"] for match in labels)
    if len(turns) < 2:
        return False
    if max(turns.values()) > 1:
        return True
    # If nobody speaks twice, the text must open with a label and each turn must be a sentence.
    if text[: labels[0].start()].strip(" \t\n>*-"):
        return False
    ends = [match.start() for match in labels[1:]] + [len(text)]
    said = [
        text[match.end() : end].strip(" \t\n*") for match, end in zip(labels, ends, strict=True)
    ]
    return all(_is_sentence(turn) for turn in said) and any(
        len(turn.split()) > 2 or "?" in turn or "\n" in text for turn in said
    )


def _is_sentence(turn: str) -> bool:
    return turn.endswith(tuple('.!?…。"”')) and not (turn[0].islower() or turn[0].isdigit())
