"""Run EmphAssess: does a system's output stress the words that were stressed in its input?"""

import argparse
import sys
from collections.abc import Sequence

from versa.bin import common
from versa.errors import Refusal
from versa.io.files import user_path

SCORES_FILE = "scores.jsonl"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="emphassess",
        description=__doc__,
        epilog="Exit status: 0 done; 1 every row failed, or any did under --strict; 2 refused "
        "before scoring.",
    )
    parser.add_argument(
        "df_filename",
        help="JSON lines with src_sentence, gold_emphasis, tgt_lang and tgt_audiopath",
    )
    parser.add_argument(
        "output_dir", help="the folder for result_df.json, results.txt and args.txt"
    )
    parser.add_argument(
        "model_path", nargs="?", help="EmphaClass's folder (default: the built-in detector)"
    )
    parser.add_argument("--emph_model_path", metavar="FOLDER", help="the same as model_path")
    common.add_word_time_flags(parser, default_whisper="large-v2")
    common.add_emphasis_flags(parser)
    parser.add_argument(
        "--simalign_method",
        choices=("mwmf", "inter", "itermax"),
        default="itermax",
        help="how source words are linked to the transcript's (default: itermax)",
    )
    for flag, purpose in (
        ("--overwrite", "replace the results in output_dir"),
        ("--use_tmp", "no effect: an interrupted run always resumes"),
        (
            "--swap_precision_recall",
            "swap the labels of precision and recall, as the original EmphAssess does",
        ),
        ("--allow_pickle", "read a .pkl file, which can run any code"),
        ("--strict", "exit 1 if any row fails"),
    ):
        parser.add_argument(flag, action="store_true", help=purpose)
    common.add_html_flag(parser)
    common.add_engine_flags(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_intermixed_args(argv)
    folders = {arguments.model_path, arguments.emph_model_path} - {None}
    if len(folders) > 1:
        parser.error("model_path and --emph_model_path name different folders")
    arguments.emph_model_path = next(iter(folders), None)
    common.start_logging(1)
    return common.run_command(lambda: _assess(arguments))


def _assess(arguments: argparse.Namespace) -> int:
    from versa.benchmarks.emphassess import reader, writer
    from versa.engine.plan import make_plan
    from versa.engine.run import run
    from versa.engine.steps import plan_recipe
    from versa.report.terminal import progress_bar
    from versa.results.paths import summary_path
    from versa.results.rows import Row
    from versa.results.writer import written_keys
    from versa.scorer_shared import all_metrics

    source, folder = user_path(arguments.df_filename), user_path(arguments.output_dir)
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"the output {folder} is not a folder")
    given = reader.read_rows(source, arguments.allow_pickle)
    existing = [folder / name for name in writer.OUTPUT_FILES if (folder / name).exists()]
    if existing and not arguments.overwrite:
        print(f"{existing[0]} exists, so nothing was done. Add --overwrite to replace it.")
        return 0
    metric = {
        "name": writer.STEP,
        "model_tag": arguments.whispermodel_name,
        "classifier": arguments.emph_model_path,
        "word_times": arguments.word_times,
        "aligners": dict(arguments.aligner),
        "simalign_method": arguments.simalign_method,
        "count_unlinked": False,
        **{name: getattr(arguments, name) for name in ("threshold", "max_words")},
    }
    scores_file = folder / SCORES_FILE
    # Resuming keeps only the rows whose audio and settings are unchanged.
    unfinished = scores_file.is_file() and not summary_path(scores_file).exists()
    manifest = reader.manifest_of(given, source.parent)
    resume = unfinished and written_keys(scores_file) <= {record["key"] for record in manifest}
    plan = make_plan(
        plan_recipe(all_metrics(), {"metrics": [metric], "conventions": "default"}),
        {"manifest": manifest},
        common.engine_settings(arguments, resume=resume),
        scores_file,
        other_outputs=[arguments.html, *(folder / name for name in writer.OUTPUT_FILES)],
        other_inputs=[source],
    )
    if arguments.emph_model_path is None:
        print(common.BUILTIN_NOTICE, file=sys.stderr)
    # Otherwise an interrupted --overwrite would leave old results that look like new ones.
    for path in existing:
        path.resolve().unlink()
    scored: list[Row] = []
    try:
        with progress_bar("Scoring") as advance:
            summary = run(plan, scored.append, advance)
    except KeyboardInterrupt:
        print("To go on from here, run the same command again.", file=sys.stderr)
        raise

    swapped = arguments.swap_precision_recall
    rows = [writer.result_row(*pair, swapped) for pair in zip(given, scored, strict=True)]
    failures = sum("errors" in row for row in scored)
    if failures < len(rows):
        blocks = writer.score_blocks(summary, swapped)
        writer.write_outputs(folder, rows, blocks, vars(arguments))
        print(f"-----\n{blocks[0]}------\n{blocks[1]}")
    common.write_html_page(arguments, scores_file)
    for remark in writer.remarks(given, scored):
        print(remark, file=sys.stderr)
    return common.FAILED if failures == len(rows) or (failures and arguments.strict) else 0


if __name__ == "__main__":
    sys.exit(main())
