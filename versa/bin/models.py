"""List the models' weights, fetch those of a recipe, or check them against published answers."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from versa.bin.common import FAILED, REFUSED, run_command, start_logging
from versa.errors import Refusal
from versa.io.cache_size import default_cache_folder
from versa.io.files import user_path

_RECIPE = "a recipe's path or bundled name, or a metric's name"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="versa models", description=__doc__)
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser(
        "list", help="show each model's size, licence and source, and whether it is on this machine"
    )
    listing.add_argument(
        "recipe", nargs="?", metavar="RECIPE", help=f"{_RECIPE} (default: every known model)"
    )
    listing.set_defaults(action=_list)
    fetch = actions.add_parser(
        "fetch", help="download the models that recipes need, so that they can run offline"
    )
    fetch.add_argument("recipes", nargs="+", metavar="RECIPE", help=_RECIPE)
    fetch.add_argument(
        "--folder",
        metavar="DIR",
        help="also copy the models to this folder, to use as VERSA_MODELS on another machine",
    )
    fetch.set_defaults(action=_fetch)
    for each in (listing, fetch):
        each.add_argument(
            "--language",
            action="append",
            default=[],
            metavar="CODE",
            help="the clips' language, for metrics whose model depends on it; may be repeated",
        )
    check = actions.add_parser("check", help="compare models' scores with published answers")
    check.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="a model, metric or recipe, or your copy of a model (default: the models on this "
        "machine)",
    )
    check.set_defaults(action=_check)
    arguments = parser.parse_args(argv)
    start_logging(1)

    def act() -> int:
        from versa.io.cache import Cache, use_cache

        # The cache remembers the digests of large files.
        with use_cache(Cache(default_cache_folder())):
            return arguments.action(arguments)

    return run_command(act)


def _list(arguments: argparse.Namespace) -> int:
    from versa.inventory.needs import listed_needs, source_needs
    from versa.models.weights.folders import model_folders
    from versa.report.models.terminal import print_models

    model_folders()  # Refuses a wrong VERSA_MODELS once, instead of for every model.
    if arguments.recipe is None:
        all_needs = list(source_needs())
    else:
        all_needs = listed_needs(arguments.recipe, arguments.language)
    print_models(all_needs, arguments.recipe, arguments.language)
    return 0


def _fetch(arguments: argparse.Namespace) -> int:
    from versa.inventory.fetch import fetch_models
    from versa.inventory.needs import recipe_steps
    from versa.report.terminal import printable

    steps = [step for recipe in arguments.recipes for step in recipe_steps(recipe)]
    folder = None if arguments.folder is None else user_path(arguments.folder).absolute()
    problems = 0
    for line, is_problem in fetch_models(steps, arguments.language, folder):
        problems += is_problem
        if is_problem:
            print(f"error: {printable(line)}", file=sys.stderr, flush=True)
        else:
            print(printable(line), flush=True)
    if problems:
        return FAILED
    print("No model is left to download.")
    if folder:
        print(printable(f"Copy {folder} to the other machine, and name it in VERSA_MODELS there."))
    return 0


def _check(arguments: argparse.Namespace) -> int:
    from versa.inventory.check import Subject, check_model, checkable_models, subjects_named
    from versa.report.models.terminal import print_check

    here = {} if arguments.names else checkable_models()
    subjects = subjects_named(arguments.names) + [Subject(name) for name in here if here[name]]
    if not subjects:
        raise Refusal(f"{' and '.join(arguments.names)} has no model to check")
    verdicts: Counter[str] = Counter()
    for subject in subjects:
        print_check(check := check_model(subject))
        verdicts[check.verdict] += 1
    print("\n" + "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.items()))
    if absent := [name for name in here if not here[name]]:
        print(f"Not on this machine, so checked only if named: {' '.join(absent)}")
    if verdicts["failed"]:
        return FAILED
    return 0 if verdicts["passed"] and not verdicts["could not be run"] else REFUSED


if __name__ == "__main__":
    sys.exit(main())
