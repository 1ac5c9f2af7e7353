"""What `versa models` prints."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.table import Column

from versa.inventory.check import Check
from versa.inventory.needs import Needs
from versa.io.files import user_path
from versa.models.checks import standing
from versa.models.folders import files_below
from versa.models.sources import Source, known_sources, size_text
from versa.models.survey import Need
from versa.report.terminal import compact_table, plain_console, print_line, printable

_STYLES = {"passed": "green", "failed": "red", "could not be run": "yellow"}


class _Listed(NamedTuple):
    need: Need
    users: list[str]


def print_models(all_needs: Sequence[Needs], recipe: str | None, languages: Sequence[str]) -> None:
    """A table, under which each model's source and place stand whole, to be copied."""
    console, listed = plain_console(), dict[str, _Listed]()
    for needs in all_needs:
        for need in needs.models:
            listed.setdefault(need.tag, _Listed(need, [])).users.append(needs.user)
    table = compact_table(
        Column("Model", overflow="fold"),
        Column("Size", justify="right", no_wrap=True),
        Column("Licence", overflow="fold"),
        Column("Here", no_wrap=True),
        Column("Checked", no_wrap=True),
    )
    for need, _ in listed.values():
        table.add_row(printable(need.tag), _size(need), _licence(need), _here(need), _checked(need))
    if listed:
        console.print(table)
    for need, users in listed.values():
        used = f", for {', '.join(dict.fromkeys(users))}" if recipe else ""
        print_line(console, f"{need.tag}{used}", "bold")
        for line in _places(need):
            print_line(console, f"  {line}")
    for needs in all_needs:
        for remark in filter(None, [needs.problem, *needs.remarks]):
            print_line(console, f"{needs.user}: {remark}", "yellow")
    absent = [need for need, _ in listed.values() if _is_to_fetch(need)]
    if recipe and absent:
        words = shlex.join([recipe, *(f"--language={code}" for code in languages)])
        print_line(console, f"To download what is not here: versa models fetch {words}")
    elif recipe and not listed and not any(needs.problem for needs in all_needs):
        print_line(console, f"{recipe} uses no model.")


def print_check(check: Check) -> None:
    """A failure shows both numbers of each value that differs; a pass, the largest difference."""
    console, verdict = plain_console(), check.verdict
    print_line(
        console, f"{check.subject.path or check.subject.model}: {verdict}", _STYLES.get(verdict)
    )
    wrong = [each for each in check.compared if not each.agrees]
    for each in wrong:
        print_line(
            console,
            f"  {each.key} is {each.value:.7g}, but should be {each.expected:.7g} "
            f"± {each.answer.tolerance:g} ({_entry_text(each.answer.entry)}; "
            f"from {each.answer.origin})",
        )
    if check.compared and not wrong:
        worst = max(check.compared, key=lambda each: abs(each.value - each.expected))
        count = len(check.compared)
        print_line(
            console,
            f"  {worst.key} is {worst.value:.7g} against {worst.expected:.7g}"
            + (f", the largest difference of {count}" if count > 1 else "")
            + f" (from {worst.answer.origin})",
        )
    if verdict == "no answer known" and (path := check.subject.path) and user_path(path).is_dir():
        print_line(console, "  If this is a folder of several models, name it in VERSA_MODELS.")
    for line in dict.fromkeys([*check.altered, *check.obstacles]):
        print_line(console, f"  {line}")


def _entry_text(entry: Mapping[str, object]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in entry.items()).removeprefix("name: ")


def _source(need: Need) -> Source | None:
    """Of the user's own files, only if they are known to be that model."""
    weights = need.weights
    if weights is None or not weights.own:
        return known_sources().get(need.tag.partition("@")[0])
    source = known_sources().get(weights.name)
    return source if source and (source.url or weights.revision == source.commit) else None


def _size(need: Need) -> str:
    source, weights = _source(need), need.weights
    if source and source.host == "package":
        return "packaged"
    if weights and not need.incomplete:
        files = files_below(weights.path) if weights.path.is_dir() else [weights.path]
        return size_text(sum(file.stat().st_size for file in files))
    return size_text(source.size) if source and source.size else "unknown"


def _licence(need: Need) -> str:
    if source := _source(need):
        return source.licence + " (non-commercial)" * source.non_commercial
    return "not verified"


def _here(need: Need) -> str:
    if need.altered:
        return "altered"
    return "partly" if need.incomplete else "yes" if need.weights else "no"


def _checked(need: Need) -> str:
    source = _source(need)
    if source and source.part_of:
        return ""
    if need.weights:
        return standing(need.weights)
    return "by versa" if source and source.checked and need.tag == source.name else "no"


def _is_to_fetch(need: Need) -> bool:
    source = _source(need)
    return _here(need) in ("no", "partly") and (source is None or source.host == "huggingface")


def _places(need: Need) -> Iterator[str]:
    name, _, revision = need.tag.partition("@")
    if not (need.weights and need.weights.own):
        source = _source(need) or Source(name=name, licence="")
        yield f"from {(replace(source, commit=revision) if revision else source).address}"
    if need.weights:
        yield f"in   {need.weights.path}"
