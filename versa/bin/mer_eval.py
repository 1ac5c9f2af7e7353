"""Score the emotion annotations in MER-Factory's output folder, without references."""

import argparse
import os
import sys
from collections.abc import Sequence

from versa.bin import common
from versa.bin.scorer import DEFAULT_RESULTS_FOLDER
from versa.io.files import user_path

_TYPES = ("mer", "audio", "video", "image", "au", "all")
# The name in a model's flag, its metric and its default.
_MODELS = (
    ("CLIP", "clip_grounding", "laion/CLIP-ViT-B-32-laion2B-s34B-b79K"),
    ("CLAP", "clap_grounding", "laion/clap-htsat-unfused"),
    ("NLI", "nli_consistency", "facebook/bart-large-mnli"),
    ("Whisper", "transcript_wer", "openai/whisper-base"),
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="versa mer_eval",
        description=__doc__,
        epilog="Exit status: 0 done, even if a file or model is missing; 1 nothing was scored, "
        "an output could not be written, or anything is missing under --strict; 2 refused.",
    )
    parser.add_argument(
        "output_root", type=user_path, help="the folder with one subfolder for each sample"
    )
    parser.add_argument(
        "--type",
        type=str.lower,
        choices=_TYPES,
        default="mer",
        help="score only the samples of this MER-Factory pipeline (default: mer)",
    )

    results = parser.add_argument_group("results")
    results.add_argument(
        "--export-csv",
        type=user_path,
        metavar="PATH",
        help="write the ranked samples to this CSV file",
    )
    results.add_argument(
        "--write-per-sample",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="write evaluation.json in each sample's folder (default: on)",
    )
    results.add_argument(
        "--output_file",
        "--output-file",
        type=user_path,
        metavar="OUT",
        help="write the result rows to this JSON Lines file (default: "
        "OUTPUT_ROOT/evaluation-TYPE.jsonl)",
    )
    results.add_argument(
        "--verbose",
        action=argparse.BooleanOptionalAction,
        default=False,
        help="say for each sample what is missing",
    )
    results.add_argument(
        "--strict", action="store_true", help="exit 1 if a file or model is missing or damaged"
    )

    common.add_html_flag(results)

    scoring = parser.add_argument_group(
        "scoring", "A model is a Hugging Face name, a folder, or `none` to leave its metric out."
    )
    for label, metric, default in _MODELS:
        scoring.add_argument(
            f"--{label.lower()}-model",
            dest=metric,
            default=default,
            metavar="MODEL",
            help=f"the {label} model (default: {default})",
        )
    scoring.add_argument(
        "--weights",
        type=_weights,
        default={},
        metavar="NAME=W,...",
        help="the weights of the composite score's parts (default: "
        "grounding=0.45,au=0.1,consistency=0.25,style=0.2)",
    )
    scoring.add_argument(
        "--au-threshold",
        type=float,
        default=0.8,
        metavar="X",
        help="the minimum intensity of a detected action unit (default: 0.8)",
    )
    scoring.add_argument("--language", help="the language spoken (default: Whisper detects it)")

    running = parser.add_argument_group("running")
    running.add_argument(
        "--batch-size",
        "--batch_size",
        type=int,
        default=8,
        metavar="N",
        help="how many inputs a model processes at once (default: 8)",
    )
    common.add_engine_flags(running)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    common.start_logging(int(arguments.verbose))
    return common.run_command(lambda: _evaluate(arguments))


def _evaluate(arguments: argparse.Namespace) -> int:
    from versa.benchmarks.mer import writer
    from versa.benchmarks.mer.console import print_findings, print_model, print_remarks
    from versa.benchmarks.mer.discovery import discover
    from versa.benchmarks.mer.recipe import Options, prepare
    from versa.engine.run import run
    from versa.report.terminal import plain_console, print_line, progress_bar
    from versa.results.remarks import RemarkCounts
    from versa.results.rows import Row

    console, problems = plain_console(), plain_console(stderr=True)
    root, kind = arguments.output_root, arguments.type
    settings = common.engine_settings(arguments, batch_size=arguments.batch_size)
    found = discover(root, kind)
    for key, reason in found.skipped.items():
        print_line(problems, f"Skipped {key}: {reason}", "red")
    counted = f"{len(found.samples)} of the {found.folders} folders in {root}"
    if not found.samples:
        print_line(console, f"No samples to score: {counted} match --type {kind}.")
        return common.FAILED if found.skipped else 0
    print_line(console, f"Samples: {counted} (--type {kind}); batch size {settings.batch_size}")

    models = {metric: getattr(arguments, metric) for _, metric, _ in _MODELS}
    options = Options(models, arguments.weights, arguments.au_threshold, arguments.language)
    folder = root if os.access(root, os.W_OK) else DEFAULT_RESULTS_FOLDER / root.resolve().name
    result_file = arguments.output_file or folder / f"evaluation-{kind}.jsonl"
    plan = prepare(found, options, settings, result_file, [arguments.export_csv, arguments.html])
    for label, metric, _ in _MODELS:
        print_model(console, label, metric, plan, options)
    rows: list[Row] = []
    with progress_bar("Scoring") as advance:
        summary = run(plan, rows.append, advance)
    paired = zip(found.samples, rows, strict=True) if arguments.write_per_sample else ()
    by_folder = {sample.folder: row for sample, row in paired}
    ranking = writer.ranked(rows)
    unwritten = writer.write_outputs(by_folder, ranking, arguments.export_csv)

    remarks = RemarkCounts(ranking)
    if arguments.verbose:
        print_remarks(console, ranking)
    print_findings(console, ranking, summary, remarks)
    for label, path in (("Results", result_file), ("CSV", arguments.export_csv)):
        if path and path not in unwritten:
            print_line(console, f"{label}: {path}")
    for path, reason in unwritten.items():
        print_line(problems, f"error: cannot write {path}: {reason}", "red")
    common.write_html_page(arguments, result_file)
    if unwritten or not summary["metrics"]["composite_score"]["scored"]:
        return common.FAILED
    return common.FAILED if arguments.strict and (remarks.counts["errors"] or found.skipped) else 0


def _weights(text: str) -> dict[str, float]:
    pairs = [part.partition("=") for part in text.split(",")]
    try:
        return {name.strip().lower(): float(weight) for name, _, weight in pairs}
    except ValueError as error:
        message = f"expected names and numbers, such as au=0.2,style=0.1, not {text!r}"
        raise argparse.ArgumentTypeError(message) from error


if __name__ == "__main__":
    sys.exit(main())
