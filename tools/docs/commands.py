"""docs/commands.md: every command and flag, from the commands' own parsers."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from unittest import mock

from tools.docs.markup import code, prose, table
from versa.__main__ import COMMANDS

INTRODUCTION = """\
Each command runs as `versa NAME` or as `python -m versa.bin.NAME`, and `--help` prints what this
page says of it. `versa-score`, `emphassess` and `classify_emphasis` are also installed as programs
of their own, and the first is the same as `versa scorer`. `versa --version` prints the version."""


def page() -> Iterator[str]:
    yield from ("# Commands", INTRODUCTION)
    rows = ((f"[`{name}`](#versa-{name})", prose(job)) for name, job in COMMANDS.items())
    yield table(("Command", "Use it to"), rows)
    for name in COMMANDS:
        yield from _section("##", f"versa {name}", parser_of(name))


def parser_of(command: str) -> argparse.ArgumentParser:
    """Run the command until it calls `parse_args`, and return its parser."""
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse,
        mock.patch.object(argparse.ArgumentParser, "parse_intermixed_args", parse),
        suppress(SystemExit),
    ):
        parse.side_effect = SystemExit
        import_module(f"versa.bin.{command}").main([])
    return parse.call_args.args[0]


def _section(
    level: str, name: str, parser: argparse.ArgumentParser, job: str = ""
) -> Iterator[str]:
    yield from (f"{level} {name}", prose(parser.description or job))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                inner, job = action.choices[choice.dest], f"{choice.help}.".capitalize()
                yield from _section(f"{level}#", f"{name} {choice.dest}", inner, job)
            return

    # argparse's own usage line repeats every flag, and its layout changes with Python's version.
    shown = [a for a in parser._actions if a.dest != "help" and a.help != argparse.SUPPRESS]
    positional = [_forms(action)[0] for action in shown if not action.option_strings]
    required = [_forms(action)[0] for action in shown if action.option_strings and action.required]
    optional = ["[flags]"] if len(shown) > len(positional) + len(required) else []
    yield f"```text\n{' '.join([name, *positional, *required, *optional])}\n```"

    own_groups = parser._action_groups[2:]
    grouped = [action for group in own_groups for action in group._group_actions]
    ungrouped = [action for action in shown if action not in grouped]
    yield _list(sorted(ungrouped, key=lambda action: bool(action.option_strings)))
    for group in own_groups:
        title = group.title or ""
        yield f"**{prose(title[:1].upper() + title[1:])}**"
        yield prose(group.description or "")
        yield _list([action for action in group._group_actions if action in shown])
    yield prose(parser.epilog or "")


def _forms(action: argparse.Action) -> list[str]:
    """Each spelling of the argument, with its values."""
    placeholder = action.dest.upper() if action.option_strings else action.dest
    values = argparse.HelpFormatter("")._format_args(action, placeholder)
    if not action.option_strings:
        return [values]
    return [flag if action.nargs == 0 else f"{flag} {values}" for flag in action.option_strings]


def _list(actions: list[argparse.Action]) -> str:
    lines = ((code(*_forms(a)), prose((a.help or "") % vars(a))) for a in actions)
    return "\n".join(f"- {': '.join(filter(None, line))}" for line in lines)
