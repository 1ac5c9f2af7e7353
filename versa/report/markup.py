"""A row's words, each with the mark that a page gives it."""

from typing import NamedTuple

import jiwer

from versa.results.format import Row

_MAX_TOKENS = 300


class Word(NamedTuple):
    text: str
    mark: str = ""


def word_errors(row: Row, metric: str) -> list[Word]:
    """The reference with what was not heard marked `deleted`, and what was instead `inserted`.

    >>> row = {"ref_text": "a b", "x_hyp_text": "a c", "x_wer_equal": 1}
    >>> [tuple(word) for word in word_errors(row, "x_wer")]
    [('a ', ''), ('b ', 'deleted'), ('c ', 'inserted')]
    """
    recogniser = _nearest_prefix(row, "_wer_equal", metric)
    prefix = _nearest_prefix(row, "ref_text", recogniser or "")
    reference, heard = row.get(f"{prefix}ref_text"), row.get(f"{recogniser}_hyp_text")
    if not (isinstance(reference, str) and isinstance(heard, str)):
        return []
    spaced = row[f"{recogniser}_wer_equal"] is not None
    aligned = (jiwer.process_words if spaced else jiwer.process_characters)(reference, heard)
    words = []
    for chunk in aligned.alignments[0]:
        said = aligned.references[0][chunk.ref_start_idx : chunk.ref_end_idx]
        got = aligned.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx]
        sides = [(said, "")] if chunk.type == "equal" else [(said, "deleted"), (got, "inserted")]
        words += [Word(token + " " * spaced, mark) for tokens, mark in sides for token in tokens]
    return _shortened(words)


def emphasis(row: Row, metric: str) -> dict[str, list[Word]]:
    """The `source` with its `gold` words, and the `output` with `hit`, `missed` and `spurious`."""
    prefix = _nearest_prefix(row, "emphasis_detected", metric)
    source, gold, words, expected, detected = (
        row.get(f"{prefix}emphasis_{name}") or []
        for name in ("source_words", "gold", "words", "expected", "detected")
    )
    marks = {(True, True): "hit", (True, False): "missed", (False, True): "spurious"}
    lines = {
        "source": [Word(f"{text} ", "gold" * (i in gold)) for i, text in enumerate(source)],
        "output": [
            Word(f"{text} ", marks.get((i in expected, i in detected), ""))
            for i, (text, *_) in enumerate(words)
        ],
    }
    return {name: _shortened(line) for name, line in lines.items() if line}


def _nearest_prefix(row: Row, ending: str, metric: str) -> str | None:
    """What stands before `ending` in a key of the row: the metric's own prefix, or else any."""
    prefixes = [key.removesuffix(ending) for key in row if key.endswith(ending)]
    return max(filter(metric.startswith, prefixes), key=len, default=next(iter(prefixes), None))


def _shortened(words: list[Word]) -> list[Word]:
    return words if len(words) <= _MAX_TOKENS else [*words[:_MAX_TOKENS], Word("…")]
