"""The errors behind an error rate: the worst sentences, and the most frequent word errors."""

from collections import Counter
from typing import NamedTuple, cast

from versa.analysis.matching import MatchedResults, Measure
from versa.registry.entry import Texts
from versa.results.rows import Row
from versa.results.summary import SummaryEntry
from versa.results.tally import Tally
from versa.stats.reductions import Ratio
from versa.text.edits import aligned

Pairs = list[tuple[str, str]]


class Sentence(NamedTuple):
    key: str
    errors: int
    length: int
    pairs: Pairs


class ErrorAnalysis(NamedTuple):
    """`sentences` are those with errors, worst first. The counters count aligned token pairs."""

    entry: SummaryEntry
    sentences: list[Sentence]
    slips: dict[str, Counter[tuple[str, str]]]


def error_rates_in(matched: MatchedResults) -> list[Measure]:
    """The word error rates, plus character rates that cover more items, as in Chinese."""
    chosen: dict[tuple[str, str], int] = {}
    measures = []
    for measure in matched.measures:
        if texts := measure.output.texts:
            scored = sum(int(measure.scored(system).sum()) for system in measure.terms)
            if scored > chosen.setdefault(texts[:2], 0):
                chosen[texts[:2]] = scored
                measures.append(measure)
    return measures


def row_pairs(row: Row, texts: Texts | None) -> Pairs:
    """The aligned tokens of the row's reference and hypothesis; empty if it lacks either text."""
    if texts is None:
        return []
    reference, hypothesis = row.get(texts.reference), row.get(texts.hypothesis)
    if not (isinstance(reference, str) and isinstance(hypothesis, str)):
        return []
    if texts.by_character:
        return list(aligned(reference, hypothesis))
    return list(aligned(reference.split(), hypothesis.split()))


def analyse(matched: MatchedResults, measure: Measure, system: str) -> ErrorAnalysis:
    """Analyse one system's errors.

    Sentences rank by error count, their share of the pooled rate.
    """
    # Count again, since older summaries and the public toolkit's do not break the rate down.
    tally, sentences = Tally.like({**measure.entries[system], "mean_of_items": None}), []
    # Pool the error counts, even if the reported value is the mean of the items' rates.
    tally.reduction = pooled = cast(Ratio, measure.output.reduction)
    slips: dict[str, Counter[tuple[str, str]]] = {
        kind: Counter() for kind in ("Confusions", "Deletions", "Insertions")
    }
    for row in filter(None, matched.rows[system]):
        tally.add(row)
        terms = pooled.terms(row)
        if terms and terms[0] and (pairs := row_pairs(row, measure.output.texts)):
            sentences.append(Sentence(row.key, int(terms[0]), int(terms[1]), pairs))
            for said, heard in (pair for pair in pairs if pair[0] != pair[1]):
                kind = "Confusions" if said and heard else "Deletions" if said else "Insertions"
                slips[kind][said, heard] += 1
    sentences.sort(key=lambda each: (-each.errors, each.length, each.key))
    return ErrorAnalysis(tally.entry(), sentences, slips)
