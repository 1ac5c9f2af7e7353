"""Say whether systems are really better or worse than a baseline, from their result files."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from versa.bin.common import FAILED, add_html_flag, run_command
from versa.io.files import user_path, write_text

_TABLES = {
    "json": "every number, for programs",
    "markdown": "tables of the values and the differences",
    "csv": "a line for each metric and system",
    "latex": "booktabs tables for a paper",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="versa compare",
        description=__doc__,
        epilog="Exit status: 0 done, whatever the verdicts; 1 no metric has a value on both "
        "sides; 2 refused.",
    )
    parser.add_argument(
        "baseline", type=named_path, metavar="BASELINE", help="a result file, or NAME=FILE"
    )
    parser.add_argument(
        "others", nargs="+", type=named_path, metavar="OTHER", help="likewise, for each system"
    )
    parser.add_argument(
        "--metrics",
        nargs="+",
        action="extend",
        metavar="KEY",
        help="compare only these; the fewer, the smaller the difference that can be told",
    )
    add_grouping_flags(parser)
    parser.add_argument(
        "--manifest", type=Path, help="fields by key, for result files that do not hold them"
    )
    parser.add_argument(
        "--allow_mismatch",
        action="store_true",
        help="go on although settings, references or transcripts differ between the files",
    )
    outputs = parser.add_argument_group("files to write")
    for name, content in _TABLES.items():
        outputs.add_argument(f"--{name}", type=Path, metavar="FILE", help=content)
    add_html_flag(outputs)
    return parser


def add_grouping_flags(parser: Any) -> None:
    parser.add_argument(
        "--cluster", metavar="FIELD", help="resample by this field, such as speaker, not by clip"
    )
    parser.add_argument(
        "--by", metavar="FIELD", help="also compare within each value of this field"
    )


def named_path(text: str) -> tuple[str | None, Path]:
    """`NAME=PATH`, unless that is itself a path, as `lr=0.1/wavs` may be."""
    name, _, path = text.partition("=")
    if name and path and "/" not in name and not Path(text).exists():
        return name, user_path(path)
    return None, Path(text)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_intermixed_args(argv)
    chosen = [key for listed in arguments.metrics or () for key in listed.split(",") if key]
    named = [arguments.baseline, *arguments.others]
    outputs = {name: path for name in (*_TABLES, "html") if (path := getattr(arguments, name))}
    options = arguments.cluster, arguments.by, chosen, arguments.manifest, arguments.allow_mismatch
    return run_command(lambda: compare_and_report(named, outputs, *options))


def compare_and_report(
    named: Sequence[tuple[str | None, Path]],
    outputs: Mapping[str, Path],
    cluster: str | None,
    by: str | None,
    metrics: Sequence[str] = (),
    manifest: Path | None = None,
    allow_mismatch: bool = False,
) -> int:
    """Write the files of each format in `outputs`, print the comparison and give the status."""
    from versa.analysis.comparison import compare_matched
    from versa.api import match_systems
    from versa.report.comparison_terminal import print_comparison
    from versa.report.tables import WRITERS
    from versa.report.terminal import printable
    from versa.results.paths import check_outputs

    matched = match_systems(named, metrics, (cluster, by))
    check_outputs(outputs.values(), chain(matched.paths(), [manifest] if manifest else []))
    comparison = compare_matched(matched, cluster, by, manifest, allow_mismatch)
    for name, target in outputs.items():
        if name == "html":
            from versa.report.html import write_page

            write_page(target, matched, comparison)
        else:
            write_text(target, WRITERS[name](comparison))
    print_comparison(comparison)
    for target in outputs.values():
        print(printable(f"Wrote {target}"))
    return 0 if any(each["delta"] is not None for each in comparison["comparisons"]) else FAILED


if __name__ == "__main__":
    sys.exit(main())
