"""What `versa models` prints."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.table import Column

from versa.inventory.check import Check
from versa.inventory.needs import Needs
from versa.io.files import user_path
from versa.models.weights.check import check_status
from versa.models.weights.folders import files_below
from versa.models.weights.refs import Location
from versa.models.weights.sources import ModelSource, known_sources, size_text
from versa.report.terminal import compact_table, plain_console, print_line, printable

_STYLES = {"passed": "green", "failed": "red", "could not be run": "yellow"}


class _Listed(NamedTuple):
    model: Location
    users: list[str]


def print_models(all_needs: Sequence[Needs], recipe: str | None, languages: Sequence[str]) -> None:
    """Print a table, and then each model's address and path, unwrapped so they can be copied."""
    console, listed = plain_console(), dict[str, _Listed]()
    for needs in all_needs:
        for model in needs.found.values():
            first, users = listed.get(model.tag, (model, []))
            # Two steps may need different files of one model.
            listed[model.tag] = _Listed(model if model.incomplete else first, [*users, needs.user])
    table = compact_table(
        Column("Model", overflow="fold"),
        Column("Size", justify="right", no_wrap=True),
        Column("Licence", overflow="fold"),
        Column("Here", no_wrap=True),
        Column("Checked", no_wrap=True),
    )
    for model, _ in listed.values():
        table.add_row(
            printable(model.tag), _size(model), _licence(model), _here(model), _checked(model)
        )
    if listed:
        console.print(table)
    for model, users in listed.values():
        used = f", for {', '.join(dict.fromkeys(users))}" if recipe else ""
        print_line(console, f"{model.tag}{used}", "bold")
        for line in _places(model):
            print_line(console, f"  {line}")
    for needs in all_needs:
        damage = [model.damage for model in needs.found.values() if model.damage]
        for remark in dict.fromkeys([*needs.problems, *damage, *needs.remarks]):
            print_line(console, f"{needs.user}: {remark}", "yellow")
    absent = [model for model, _ in listed.values() if _is_to_fetch(model)]
    if recipe and absent:
        words = shlex.join([recipe, *(f"--language={code}" for code in languages)])
        print_line(console, f"To download what is not here: versa models fetch {words}")
    elif recipe and not listed and not any(needs.problems for needs in all_needs):
        print_line(console, f"{recipe} uses no model.")


def print_check(check: Check) -> None:
    """Print one check: each wrong value with the expected one, or a pass's largest difference."""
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
    for line in dict.fromkeys([*check.damage, *check.obstacles]):
        print_line(console, f"  {line}")


def _entry_text(entry: Mapping[str, object]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in entry.items()).removeprefix("name: ")


def _source(model: Location) -> ModelSource | None:
    """The model's source. A user's own files have one only if they are that published model."""
    weights = model.weights
    if weights is None or not weights.own:
        return known_sources().get(model.tag.partition("@")[0])
    source = known_sources().get(weights.name)
    return source if source and (source.url or weights.revision == source.commit) else None


def _size(model: Location) -> str:
    source, weights = _source(model), model.weights
    if source and source.host == "package":
        return "packaged"
    if weights and not model.incomplete:
        files = files_below(weights.path) if weights.path.is_dir() else [weights.path]
        return size_text(sum(file.stat().st_size for file in files))
    return size_text(source.size) if source and source.size else "unknown"


def _licence(model: Location) -> str:
    if source := _source(model):
        return f"{source.licence} (non-commercial)" if source.non_commercial else source.licence
    return "not verified"


def _here(model: Location) -> str:
    if model.damage:
        return "altered"
    return "partly" if model.incomplete else "yes" if model.weights else "no"


def _checked(model: Location) -> str:
    source = _source(model)
    if source and source.part_of:
        return ""
    if model.weights:
        return check_status(model.weights)
    return "by versa" if source and source.checked and model.tag == source.name else "no"


def _is_to_fetch(model: Location) -> bool:
    source = _source(model)
    return _here(model) in ("no", "partly") and (source is None or source.host == "huggingface")


def _places(model: Location) -> Iterator[str]:
    name, _, revision = model.tag.partition("@")
    if not (model.weights and model.weights.own):
        source = _source(model) or ModelSource(name=name, licence="")
        yield f"from {(replace(source, commit=revision) if revision else source).address}"
    if model.weights:
        yield f"in   {model.weights.path}"
