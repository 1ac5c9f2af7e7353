"""Result files with chosen numbers, for the tests of comparisons and pages."""

from pathlib import Path

from versa.results import writer
from versa.results.rows import Row
from versa.results.summary import new_summary
from versa.results.tally import Tally
from versa.scorer_shared import all_metrics


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(Row(row).line() for row in rows))
    return Path(path)


def write_results(path, rows, options=None, missing=()):
    """As the scorer would, for each registered output that the first row has the keys of."""
    rows = [Row({"input": {}, **row}) for row in rows]
    entries = {}
    for name, metric in all_metrics().items():
        for output in metric.outputs:
            if metric.whole_set or not output.reduction:
                continue
            if set(output.reduction.row_keys()) <= set(rows[0]):
                signature = {"metric": name, "options": options or {}}
                tally = Tally(name, output.better, output.reduction, signature, output.pass_fail)
                tally.range = output.range
                entries[output.key] = tally.add(*rows).entry()
    writer.write_results(Path(path), rows, new_summary(len(rows), missing, entries))
    return Path(path)


def pesq_rows(values, **fields):
    """None is a failure. Each field has a value for every item."""
    return [
        {"key": f"u{index:03d}", "pesq": value, "input": {n: v[index] for n, v in fields.items()}}
        | ({"errors": {"pesq": "silent prediction"}} if value is None else {})
        for index, value in enumerate(values)
    ]


def wer_row(key, errors, words):
    counts = {"delete": 0, "insert": 0, "replace": int(errors), "equal": int(words - errors)}
    return {"key": key} | {f"fwhisper_wer_{edit}": count for edit, count in counts.items()}
