"""Show the size of the cache, or clear it. Downloaded models are not touched."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from versa.bin.common import run_command
from versa.io import cache_size
from versa.io.files import user_path


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="versa cache", description=__doc__)
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    parser.add_argument("--clear", action="store_true", help="the same as `clear`")
    parser.add_argument(
        "--cache_folder",
        type=Path,
        metavar="DIR",
        help="the cache's folder, if it is not the default one",
    )
    arguments = parser.parse_args(argv)
    folder = user_path(arguments.cache_folder or cache_size.default_cache_folder())
    return run_command(lambda: _show(folder, arguments.clear or arguments.action == "clear"))


def _show(folder: Path, clear: bool) -> int:
    if clear:
        cache_size.clear(folder)
    entries, models = (
        [file.size for file in cache_size.stored_files(folder, subfolders)]
        for subfolders in (cache_size.ENTRY_FOLDERS, cache_size.MODEL_FOLDERS)
    )
    print(f"Folder:           {folder}")
    print(f"Results:          {sum(entries) / 1e6:,.1f} MB in {len(entries):,} entries")
    print(f"Their limit:      {cache_size.limit_bytes() / 1e6:,.1f} MB (VERSA_CACHE_LIMIT_GB)")
    print(f"Converted models: {sum(models) / 1e6:,.1f} MB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
