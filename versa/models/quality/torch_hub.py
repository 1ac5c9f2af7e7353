"""Weights that PyTorch's own downloader keeps, outside Hugging Face."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from versa.errors import ModelUnavailable, reason_for
from versa.models.weights import Weights, find_weights


@contextmanager
def hub_folder(folder: str | Path | None) -> Iterator[Path]:
    """Point torch hub at a folder, or leave it at its own, and give that folder."""
    import torch

    usual = torch.hub.get_dir()
    torch.hub.set_dir(str(folder or usual))
    try:
        # The hub announces downloads on standard output, where results go.
        with redirect_stdout(sys.stderr):
            yield Path(torch.hub.get_dir()).resolve()
    finally:
        torch.hub.set_dir(usual)


def hub_weights(
    relative_path: str, fetch: Callable[[], Any], cache_dir: str | None, advice: str
) -> Weights:
    """A file in the hub's folder, identified by its content. `fetch` downloads it if need be."""
    with hub_folder(cache_dir) as folder:
        file = folder / relative_path
        if not file.is_file():
            try:
                fetch()
            except Exception as error:  # Whatever the transport, or the hub's code, raises.
                raise ModelUnavailable(
                    f"cannot download {file.name} to {file.parent} "
                    f"({reason_for(error)[:120]}). {advice}"
                ) from error
    return find_weights(str(file), advice)
