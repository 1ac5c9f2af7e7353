"""Merge the result files of a run's parts, giving the summary that one run would have given."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from versa.bin.common import run_command
from versa.io.files import write_text


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="versa aggregate_results", description=__doc__)
    parser.add_argument("parts", nargs="*", type=Path, metavar="PART.jsonl")
    parser.add_argument(
        "--output_file", type=Path, metavar="OUT", help="write the merged rows to this file"
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit 1 if any item failed or has no prediction"
    )
    parser.add_argument(
        "--subset",
        action="store_true",
        help="leave out the items whose prediction is missing from every part",
    )
    toolkit = parser.add_argument_group("the public toolkit's form")
    toolkit.add_argument(
        "--logdir", type=Path, help="the folder that holds result.1.txt to result.NJ.txt"
    )
    toolkit.add_argument("--nj", type=int, help="the number of result files in --logdir")
    toolkit.add_argument(
        "--scoredir",
        type=Path,
        help="write utt_result.txt, avg_result.txt and result.jsonl to this folder",
    )
    arguments = parser.parse_args(argv)
    if bool(arguments.logdir) != bool(arguments.nj):
        parser.error("--logdir and --nj go together")
    if arguments.logdir:
        numbers = range(1, arguments.nj + 1)
        arguments.parts += [arguments.logdir / f"result.{number}.txt" for number in numbers]
    if not arguments.parts:
        parser.error("give the parts' files, or --logdir and --nj")
    if not (arguments.output_file or arguments.scoredir):
        parser.error("give --output_file or --scoredir")
    return run_command(lambda: _merge(arguments))


def _merge(arguments: argparse.Namespace) -> int:
    from versa.compat.rows import with_summaries
    from versa.inputs.corpora.formats import files_of
    from versa.inputs.protected import result_files
    from versa.report.terminal import print_results
    from versa.results.merge import merge_results
    from versa.results.paths import check_outputs, result_paths
    from versa.results.reader import read_results
    from versa.results.remarks import RemarkCounts
    from versa.scorer_shared import all_metrics

    folder = arguments.scoredir
    output_file = arguments.output_file or folder / "result.jsonl"
    listings = [folder / "utt_result.txt", folder / "avg_result.txt"] if folder else []
    parts = with_summaries([read_results(path) for path in arguments.parts], all_metrics())
    inputs = (path for part in parts for path in result_files(part))
    check_outputs([*result_paths(output_file), *listings], inputs)
    rows, summary = merge_results(parts, output_file, files_of, arguments.subset)
    if listings:
        entries = summary["metrics"].items()
        write_text(listings[0], "".join(f"{row}\n" for row in rows))
        write_text(listings[1], "".join(f"{key}: {entry['value']}\n" for key, entry in entries))
    remarks = RemarkCounts(rows)
    print_results(summary, remarks, output_file)
    return remarks.exit_status(summary, arguments.strict)


if __name__ == "__main__":
    sys.exit(main())
