"""An error analysis as the terminal shows it."""

from collections.abc import Iterator

from rich.cells import cell_len

from versa.analysis.errors.word_errors import ErrorAnalysis, Pairs
from versa.report.terminal import error_breakdown, format_number, printable


def error_lines(title: str, analysis: ErrorAnalysis, top: int, width: int) -> Iterator[str]:
    entry, sentences = analysis.entry, analysis.sentences
    yield f"{printable(title)} = {format_number(entry['value'])}: {error_breakdown(entry)}"
    unscored = f"; {entry['failed']} more could not be scored" if entry["failed"] else ""
    yield f"{len(sentences)} of {entry['scored']} items have errors{unscored}."
    for sentence in sentences[:top]:
        plural = "s" if sentence.errors > 1 else ""
        yield f"\n{printable(sentence.key)}: {sentence.errors} error{plural} in {sentence.length}"
        yield from _alignment(sentence.pairs, width)
    for kind, counts in analysis.slips.items():
        if counts:
            yield f"\n{kind} ({counts.total()})"
        for pair, count in counts.most_common(top):
            yield f"{count:7}  {slip_text(pair)}"


def slip_text(pair: tuple[str, str]) -> str:
    return " -> ".join(_shown(token) for token in pair if token)


def _shown(token: str) -> str:
    return "␣" if token == " " else printable(token)


def _alignment(pairs: Pairs, width: int) -> Iterator[str]:
    """Reference over hypothesis, with S, D or I under each error, wrapped to the width."""
    heads = ["  REF:", "  HYP:", "      "]
    lines = heads
    for said, heard in pairs:
        mark = "" if said == heard else "S" if said and heard else "D" if said else "I"
        size = max(1, *(cell_len(_shown(token)) for token in (said, heard)))
        if lines != heads and cell_len(lines[0]) + 1 + size > width:
            yield from map(str.rstrip, lines)
            lines = heads
        cells = _shown(said) or "*" * size, _shown(heard) or "*" * size, mark
        lines = [
            f"{line} {cell}{' ' * (size - cell_len(cell))}"
            for line, cell in zip(lines, cells, strict=True)
        ]
    yield from map(str.rstrip, lines)
