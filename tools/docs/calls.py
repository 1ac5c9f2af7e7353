"""An example call of each metric's functions, written from their signatures."""

import inspect
from collections.abc import Collection
from pkgutil import resolve_name

from versa.registry.entry import Metric

_LINE_LENGTH = 100
# These have defaults, but a score is wrong or meaningless without them.
_ALWAYS_PASSED = ("fs", "gt_set")
# Optional arguments of which a metric needs at least some.
_ALSO_PASSED = {
    "au_alignment": ["au_intensities"],
    "audio_judge": ["question", "scale"],
    "edit_span": ["edit_type", "edit_original", "edit_target"],
    "emphasis_f1": ["src_sentence", "gold_emphasis", "language"],
    "mer_composite": ["clip_image_score", "clap_audio_score", "asr_wer", "au_f1"],
}


def example_call(metric: Metric) -> str:
    """A code block. It is fenced as `py`, since the manual's tests run `python` blocks alone."""
    passed = [*_ALWAYS_PASSED, *_ALSO_PASSED.get(metric.name, ())]
    targets, lines = [str(metric.inference)], []
    if metric.setup:
        targets.append(str(metric.setup))
        lines.append(f"{', '.join(metric.state)} = {_call(str(metric.setup), passed)}")
        passed += metric.state
    lines.append(f"scores = {_call(str(metric.inference), passed)}")
    names = ", ".join(sorted(target.partition(":")[2] for target in targets))
    return "\n".join(["```py", f"from versa import {names}", "", *map(_wrapped, lines), "```"])


def _wrapped(line: str) -> str:
    """Break a long call as `ruff format` does, which also formats the manual's code."""
    start, _, arguments = line.removesuffix(")").partition("(")
    return line if len(line) <= _LINE_LENGTH else f"{start}(\n    {arguments}\n)"


def _call(target: str, passed: Collection[str]) -> str:
    """Arguments are positional until one is left out, and keywords after that."""
    arguments, by_keyword = [], False
    for name, parameter in inspect.signature(resolve_name(target)).parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_variadic or (parameter.default is not parameter.empty and name not in passed):
            by_keyword = True
        elif by_keyword or parameter.kind is parameter.KEYWORD_ONLY:
            arguments.append(f"{name}={name}")
        else:
            arguments.append(name)
    return f"{target.partition(':')[2]}({', '.join(arguments)})"
