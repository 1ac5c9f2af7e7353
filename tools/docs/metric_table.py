"""Write docs/metrics.md from the registry. With --check, only say whether it is current."""

import argparse
import sys
from pathlib import Path

from versa.report.catalogue import needs_of
from versa.scorer_shared import METRICS

REPOSITORY = Path(__file__).resolve().parents[2]
PAGE = REPOSITORY / "docs" / "metrics.md"
HEAD = """# Metrics

Generated from the registry by `python -m tools.docs.metric_table`. `versa metrics NAME` adds a
metric's options, ranges and per-row details, and each has a recipe in `egs/separate_metrics/`.
↑ means that higher is better, and ↓ that lower is.

| Recipe name | Measures | Needs | Summary keys | Extra | How it was checked | Source |
|---|---|---|---|---|---|---|
"""
ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


def render() -> str:
    rows = (
        (
            f"`{metric.name}`",
            metric.summary,
            ", ".join(needs_of(metric)),
            ", ".join(f"`{o.key}`{ARROWS[o.better]}" for o in metric.outputs if o.reduction),
            f"`{metric.extra}`" if metric.extra else "",
            metric.checked,
            metric.citation,
        )
        for metric in sorted(METRICS, key=lambda metric: metric.name)
    )
    return HEAD + "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        PAGE.write_text(render(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != render():
        sys.exit(f"{PAGE} is out of date; run python -m tools.docs.metric_table")


if __name__ == "__main__":
    main()
