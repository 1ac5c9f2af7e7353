"""Finding models while the hub is down, which a loopback server plays."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import REPOSITORY

FIND = (
    "from versa.models.weights import find_weights as f; print(f('a/b', 'Try another.').revision)"
)


@pytest.fixture
def find_while_hub_is_down(tmp_path):
    requests = []

    class Unavailable(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Unavailable) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        environment = os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)}

        def find():
            command = [sys.executable, "-c", FIND]
            done = subprocess.run(
                command, env=environment, cwd=REPOSITORY, capture_output=True, text=True
            )
            return done.stdout + done.stderr, [path for path in requests if "a/b" in path]

        yield find
        server.shutdown()


def test_uncached_model_fails_at_the_first_try_with_advice(find_while_hub_is_down):
    printed, requests = find_while_hub_is_down()
    assert len(requests) == 1
    assert "hf download a/b" in printed
    assert "Try another." in printed


def test_cached_model_asks_nothing(find_while_hub_is_down, tmp_path):
    commit, repository = "c" * 40, tmp_path / "models--a--b"
    files = {f"snapshots/{commit}/{name}": "{}" for name in ("config.json", "model.safetensors")}
    files["refs/main"] = commit
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(content)
    assert find_while_hub_is_down() == (f"{commit}\n", [])
