"""A run's HTML page, which says what its figures do and do not cover."""

from pathlib import Path

from versa.analysis.comparison import compare_matched
from versa.analysis.matching import match_results
from versa.benchmarks.speech_edit.messages import message
from versa.benchmarks.speech_edit.result_rows import joined_results
from versa.io.corpora.manifest import Record
from versa.report.html import write_page
from versa.results.paths import check_outputs
from versa.scorer_shared import all_metrics


def write_run_page(page: Path, aggregate: Record, language: str) -> bool:
    """False if no task has rows to show."""
    outcomes, models = aggregate["tasks"].items(), aggregate["model_set"]
    files = {task: Path(each["rows_file"]) for task, each in outcomes if "rows_file" in each}
    if not files:
        return False
    system = aggregate["model_name"]
    matched = match_results({system: joined_results(Path(system), files)}, all_metrics())
    check_outputs([page], [*files.values(), *matched.paths()])
    comparison = compare_matched(matched, by="task" if len(files) > 1 else None)
    warnings = comparison["warnings"]
    if not models["official"]:
        warnings.append(message(language, "unofficial", name=models["name"]))
    if len(files) > 1:
        warnings.append(message(language, "pooled"))
    if absent := [task for task in aggregate["selected_tasks"] if task not in files]:
        warnings.append(message(language, "left_out", tasks=", ".join(absent)))
    write_page(page, matched, comparison)
    return True
