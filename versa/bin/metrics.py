"""List the metrics, or describe some of them."""

import argparse
import shutil
import sys
from collections.abc import Sequence

from versa.bin.common import run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="versa metrics", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="describe this metric's outputs and options"
    )
    arguments = parser.parse_args(argv)
    return run_command(lambda: _show(arguments.names))


def _show(names: Sequence[str]) -> int:
    from versa.report.metrics.catalogue import description, listing
    from versa.scorer_shared import all_metrics

    registry, width = all_metrics(), shutil.get_terminal_size((100, 24)).columns
    if names:
        chosen = [registry.find(name) for name in names]
        print("\n\n".join("\n".join(description(metric, width)) for metric in chosen))
    else:
        print("\n".join(listing(registry.values(), width)))
        print("\n`versa metrics NAME` gives a metric's inputs, outputs and options.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
