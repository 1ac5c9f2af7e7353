"""Keep the clips of a result that meet every condition, and say what each condition removed."""

import argparse
import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from versa.analysis.conditions import Condition
from versa.bin import common
from versa.errors import Refusal
from versa.io.files import user_path

logger = logging.getLogger("versa")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="versa filter",
        description=__doc__,
        epilog="A clip on which any metric failed is never kept. Exit status: 0 done; 1 no clip "
        "passed; 2 refused.",
    )
    parser.add_argument("result", type=user_path, metavar="RESULT", help="a result file")
    parser.add_argument(
        "--keep",
        action="append",
        required=True,
        type=_condition,
        metavar="CONDITION",
        help='keep the items that meet this quoted condition, such as "dnsmos_ovrl >= 3.2", '
        '"duration < 20" or "language == en"; may be repeated',
    )
    parser.add_argument(
        "--output_file",
        type=user_path,
        metavar="KEPT",
        help="write the kept items as a .jsonl, .csv or .tsv manifest or a .scp list; any other "
        "name gets the corpus's own format (default: only count the items)",
    )
    parser.add_argument(
        "--corpus_format",
        action="store_true",
        help="write the corpus's own format even if the output is named like a manifest, as a NeMo"
        " .jsonl is",
    )
    arguments = parser.parse_args(argv)
    common.start_logging(0)
    return common.run_command(lambda: _filter(arguments))


def _condition(written: str) -> Condition:
    try:
        return Condition.parse(written)
    except Refusal as refusal:
        raise argparse.ArgumentTypeError(str(refusal)) from refusal


def _filter(arguments: argparse.Namespace) -> int:
    from versa.analysis.filter.scored_audio import require_scored_locations, require_scored_records
    from versa.analysis.filter.selection import select
    from versa.inputs.corpora.formats import write_subset
    from versa.inputs.manifest_writer import MANIFEST_SUFFIXES, write_manifest
    from versa.inputs.protected import result_files
    from versa.report.filter.terminal import print_selection
    from versa.report.terminal import printable
    from versa.results.paths import check_outputs
    from versa.results.reader import read_results

    result, output = read_results(arguments.result), arguments.output_file
    if result.is_foreign:
        raise Refusal(
            f"{result.path} does not say which audio was scored. Give the --output_file of a "
            "run of `versa scorer`."
        )
    # Kaldi and LJSpeech are written as folders, which the user may have made already.
    if not (output and output.is_dir() and not output.suffix and not any(output.iterdir())):
        check_outputs([output], result_files(result))
    corpus = result.summary.get("corpus")
    as_corpus = arguments.corpus_format or (
        output and output.suffix.lower() not in MANIFEST_SUFFIXES
    )
    if as_corpus and (not corpus or corpus["format"] == "manifest"):
        raise Refusal(
            f"{result.path} was not scored from a corpus, whose format could be kept. The name of "
            f"a manifest ends in one of {', '.join(MANIFEST_SUFFIXES)}."
        )
    present = {key: row for key, row in result.rows.items() if not row.is_absent}
    selection = select(replace(result, rows=present), arguments.keep)
    if shard := result.summary.get("shard"):
        logger.warning("This is only shard %d/%d; `versa aggregate_results` joins them", *shard)
    if missing := result.summary["missing"]:
        logger.warning(
            "Not counted, as they had no audio: %d, such as %r", len(missing), missing[0]
        )
    kept = selection.kept()
    if output and kept and corpus and as_corpus:
        check = partial(require_scored_records, kept, result.path.stat().st_mtime)
        write_subset(corpus, [row.key for row in kept], output, check)
    elif output and kept:
        require_scored_locations(kept)
        write_manifest(output, [row.record | {"key": row.key} for row in kept])
    print_selection(selection)
    if not kept:
        unwritten = f", so {output} was not written" if output else ""
        print(printable(f"error: no clip passed{unwritten}"), file=sys.stderr)
        return common.FAILED
    if output:
        print(printable(f"Kept clips: {output}"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
