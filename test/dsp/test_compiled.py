import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching

import versa
from versa.dsp.kernels.compiled import compiled

LOOP = """
from numba.core import event
from versa.dsp.kernels.compiled import compiled

@compiled("i8")
def double(number):
    return 2 * number

with event.install_recorder("numba:compile") as compiles:
    print(double(21), bool(compiles.buffer))
"""


def test_one_process_compiles_for_all_even_where_the_package_cannot_be_written(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    # Unlike a folder's mode, this stops the superuser too.
    (tmp_path / "__pycache__").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "PYTHONPATH": str(Path(versa.__file__).parents[1]),
    }
    command = [sys.executable, tmp_path / "loop.py"]
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    printed = sorted(process.communicate()[0].split() for process in both)
    assert printed == [[b"42", b"False"], [b"42", b"True"]]


def test_it_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    @compiled("f8[::1]")
    def last(values):
        return values[-1]

    assert last(np.arange(3.0)) == 2
    with pytest.raises(TypeError):
        last(np.arange(3))
