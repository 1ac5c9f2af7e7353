"""What a run, or a check of the setup, shows in the terminal."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from versa.benchmarks.speech_edit.messages import message
from versa.benchmarks.speech_edit.model_set import ModelSet
from versa.benchmarks.speech_edit.prompts import Prompts
from versa.benchmarks.speech_edit.summary import RATES
from versa.io.corpora.manifest import Record
from versa.report.terminal import plain_console, printable, progress_bar

_PROBLEMS_SHOWN = 20


class Screen:
    def __init__(self, language: str) -> None:
        self._language = language
        self._out, self._err = plain_console(), plain_console(stderr=True)
        self._warned: set[str] = set()

    def progress(self, task: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return progress_bar(task, shown=self._err.is_terminal)

    def announce_models(self, models: ModelSet) -> None:
        if not models.official:
            self._line(self._text("unofficial", name=models.name), "bold yellow")

    def announce_task(
        self, task: str, used: Mapping[str, str], unavailable: Sequence[str], prompts: Prompts
    ) -> None:
        self._out.print()
        self._line(self._text("task", task=task), "bold")
        for role, names in used.items():
            self._line(f"  {role}: {names}", "dim")
        if "judge" in used:
            key = "custom_prompts" if prompts.custom else "own_prompts"
            self._line(f"  {self._text(key, names=', '.join(prompts.custom))}", "dim")
        for reason in unavailable:
            if reason not in self._warned:
                self._complain(self._text("no_diagnostic", reason=reason), "yellow")
        self._warned.update(unavailable)

    def report_no_outputs(self, folder: Path, sample_id: str) -> None:
        self._complain(self._text("no_outputs", folder=folder, name=sample_id))

    def report_task(self, task: str, outcome: Record) -> None:
        if outcome["status"] != "ok":
            problems = outcome.get("errors") or [outcome["error"]]
            self._list_problems(self._text(outcome["status"], task=task), problems)
            return
        overall = outcome["summary"]["overall"]
        table = Table(*map(self._text, ("rate", "official", "corrected")), box=box.SIMPLE_HEAD)
        for rate in RATES:
            table.add_row(self._text(rate), _rate(overall, rate), _rate(overall["corrected"], rate))
        self._out.print(table)
        counts = self._text("coverage", found=overall["outputs_evaluated"], **overall["corrected"])
        self._line(counts, "red" if overall["missing_outputs"] else None)
        for error in outcome["error_stats"]["top_errors"]:
            self._line(self._text("sample_errors", **error), "red")
        self._line(self._text("results", path=outcome["latest_file"]))
        if outcome["validation_errors"]:
            self._list_problems(self._text("invalid", task=task), outcome["validation_errors"])

    def report_run(self, aggregate: Record, path: Path, models: ModelSet) -> None:
        self._out.print()
        if aggregate["skipped"]:
            self._complain(self._text("skipped", tasks=", ".join(aggregate["skipped"])))
        self.announce_models(models)
        self._line(self._text("aggregate", path=path))
        self._line(self._text(f"run_{aggregate['status']}"))

    def report_page(self, path: Path) -> None:
        self._line(self._text("page", path=path))

    def report_check(self, report: Record) -> None:
        self._line(f"Python {report['python']}; {report['repo_root']}")
        hub = {"huggingface": {"dataset": report["huggingface"]}} if "huggingface" in report else {}
        sections = {name: report[name] for name in ("packages", "model_groups", "tasks")}
        for section, entries in ({"data": report["data"]["tasks"]} | sections | hub).items():
            self._line(self._text(section), "bold")
            for name, entry in entries.items():
                named = (*entry.get("models", ()), *entry.get("missing_groups", ()))
                remarks = [entry.get("version"), *named]
                state = self._text("ok" if entry["ok"] else "not_ok")
                line = f"  {name}: {state}  {', '.join(filter(None, remarks))}"
                self._line(line.rstrip(), None if entry["ok"] else "red")
                for problem in entry.get("errors", [])[:_PROBLEMS_SHOWN]:
                    self._line(f"    {problem}")

    def _list_problems(self, heading: str, problems: Sequence[str]) -> None:
        self._complain(heading)
        for problem in problems[:_PROBLEMS_SHOWN]:
            self._complain(f"  {problem}")
        if rest := problems[_PROBLEMS_SHOWN:]:
            self._complain(f"  {self._text('more', count=len(rest))}")

    def _text(self, key: str, **values: Any) -> str:
        return message(self._language, key, **values)

    def _line(self, text: str, style: str | None = None) -> None:
        self._out.print(printable(text), style=style, soft_wrap=True)

    def _complain(self, text: str, style: str = "red") -> None:
        self._err.print(printable(text), style=style, soft_wrap=True)


def _rate(stats: Record, rate: str) -> str:
    if stats["ci95"][rate] is None:
        return "-"
    return "{:.3f} ({:.2f}-{:.2f})".format(stats[rate], *stats["ci95"][rate])
