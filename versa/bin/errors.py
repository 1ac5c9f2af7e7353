"""Show the errors behind a result's WER: aligned sentences, worst first, and the commonest ones."""

import argparse
import shutil
import sys
from collections.abc import Sequence

from versa.bin.common import run_command
from versa.errors import Refusal
from versa.io.files import user_path


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="versa errors", description=__doc__)
    parser.add_argument("result", type=user_path, metavar="RESULT", help="a result file")
    parser.add_argument(
        "--metric",
        metavar="KEY",
        help="analyse only this error rate, such as fwhisper_cer (default: every WER)",
    )
    parser.add_argument(
        "--top",
        type=int,
        default=20,
        metavar="N",
        help="show the N worst sentences, and the N most frequent substitutions, deletions and "
        "insertions (default: 20)",
    )
    arguments = parser.parse_args(argv)
    if arguments.top < 1:
        parser.error("--top must be at least 1")
    return run_command(lambda: _show(arguments))


def _show(arguments: argparse.Namespace) -> int:
    from versa.analysis.errors.word_errors import analyse, error_rates_in
    from versa.api import match_systems
    from versa.report.errors.terminal import error_lines
    from versa.report.terminal import printable
    from versa.results.remarks import scope_remarks

    matched = match_systems([(None, arguments.result)], arguments.metric and [arguments.metric])
    system, width = matched.baseline, shutil.get_terminal_size((100, 24)).columns
    blocks = []
    for measure in error_rates_in(matched):
        analysis = analyse(matched, measure, system)
        blocks.append("\n".join(error_lines(measure.key, analysis, arguments.top, width)))
    if not blocks:
        named = f" named {arguments.metric}" if arguments.metric else ""
        raise Refusal(f"{arguments.result} has no word or character error rate{named} with a value")
    remarks = map(printable, scope_remarks(matched.files[system].summary))
    print("\n\n".join([*blocks, *remarks]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
