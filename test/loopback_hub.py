"""A fixture: a loopback server that plays Hugging Face, with one model that has a pinned commit."""

import hashlib
import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest

from versa.models.weights.sources import ModelSource, known_sources

NAME, COMMIT, MAIN = "owner/model", "c" * 40, "d" * 40
FILES = {"config.json": b'{"model_type": "whisper"}', "model.safetensors": b"weights"}


class HubHandler(BaseHTTPRequestHandler):
    """A subclass's `do_GET` also answers HEAD, through `reply`."""

    def reply(self, status, headers, body):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Hub(HubHandler):
    """It gives the same files for any model and commit."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        if path.startswith(("/api/models/", "/files/")) or "/resolve/" in path:
            self.server.requests.append(path)
        commit = next((part for part in path.split("/") if len(part) == 40), MAIN)
        headers, body = {"X-Repo-Commit": commit}, b""
        listed_at = commit if commit in path else self.server.listed_main
        if "/tree/" in path:
            sizes = {name: len(content) for name, content in FILES.items()}
            tree = [{"type": "file", "path": f, "size": n, "oid": "0"} for f, n in sizes.items()]
            body = json.dumps(tree).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in FILES]
            body = json.dumps({"id": NAME, "sha": listed_at, "siblings": siblings}).encode()
        else:
            body = FILES[path.rpartition("/")[2]]
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        self.reply(self.server.status, headers, body)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Its caches are empty. `go_down` empties the hub's again, and fails every later request."""
    weights = FILES["model.safetensors"]
    facts = {"commit": COMMIT, "sha256": hashlib.sha256(weights).hexdigest(), "size": len(weights)}
    monkeypatch.setitem(known_sources(), NAME, ModelSource(name=NAME, licence="MIT", **facts))
    monkeypatch.setenv("VERSA_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("VERSA_MODELS", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.requests, server.status, server.cache = [], 200, tmp_path / "hub"
        server.listed_main = MAIN
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(server.cache),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        # Single files come from here too, so that no test can reach beyond this server.
        for name, source in known_sources().items():
            if source.url:
                local = replace(source, url=f"{address}/files/model.safetensors", torch_hub=None)
                monkeypatch.setitem(known_sources(), name, local)

        def go_down():
            shutil.rmtree(server.cache, ignore_errors=True)
            server.status = 503
            server.requests.clear()

        server.go_down = go_down
        yield server
        server.shutdown()
