"""Files with an address of their own, from a loopback server and from users' folders."""

import hashlib
import logging
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

import versa
from versa.models.weights import PinnedFile
from versa.models.weights.sources import ModelSource, known_sources

NAME, CONTENT = "made-up.pt", bytes(range(256)) * 400
DIGEST = hashlib.sha256(CONTENT).hexdigest()

# The transfer is held until both processes have reached the lock.
IN_A_PROCESS = """
import sys, filelock
from versa.models.weights.fetch import download_file
from versa.models.weights.sources import ModelSource
enter = filelock.FileLock.__enter__
filelock.FileLock.__enter__ = lambda lock: (print("waiting", flush=True), enter(lock))[1]
source = ModelSource(name="made-up.pt", licence="", url=sys.argv[1], sha256=sys.argv[2])
print(download_file(source))
"""


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        server.released.wait()
        self.send_response(server.status)
        if server.length:
            self.send_header("Content-Length", server.length)
        self.end_headers()
        self.wfile.write(server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `NAME`. `pin` changes what the sources say of it."""
    monkeypatch.setenv("VERSA_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("VERSA_MODELS", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.status, server.body, server.length = 200, CONTENT, len(CONTENT)
        server.requests, server.released = 0, threading.Event()
        server.released.set()
        server.url = f"http://127.0.0.1:{server.server_port}/{NAME}"
        usual = ModelSource(
            name=NAME, licence="MIT", url=server.url, sha256=DIGEST, size=len(CONTENT)
        )
        server.pin = lambda **facts: monkeypatch.setitem(
            known_sources(), NAME, replace(usual, **facts)
        )
        server.pin()
        server.kept = lambda: [f.name for f in tmp_path.glob("cache/models/*/[!.]*")]
        yield server
        server.released.set()
        server.shutdown()


def put(file, content=CONTENT):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def test_a_file_is_downloaded_once_and_again_if_it_is_damaged(server):
    weights = PinnedFile(NAME).fetch()
    assert (PinnedFile(NAME).fetch(), server.requests) == (weights, 1)
    weights.path.write_bytes(CONTENT[:-1])
    assert PinnedFile(NAME).fetch().path.read_bytes() == CONTENT


def test_a_wrong_digest_leaves_nothing(server):
    server.body = CONTENT[::-1]
    with pytest.raises(versa.ModelUnavailable, match=f"SHA256.*{DIGEST}.*VERSA_MODELS"):
        PinnedFile(NAME).fetch()
    assert server.kept() == []


@pytest.mark.parametrize(
    ("length", "facts"),
    [
        (len(CONTENT), {"sha256": None, "size": None}),
        (None, {"sha256": None}),
        (None, {"size": None}),
    ],
    ids=["by the announced length", "by the known size", "by the digest"],
)
def test_a_cut_transfer_is_noticed_and_the_next_one_succeeds(server, length, facts):
    server.pin(**facts)
    server.body, server.length = CONTENT[:70_000], length
    with pytest.raises(versa.ModelUnavailable, match=f"cannot download {NAME}"):
        PinnedFile(NAME).fetch()
    assert server.kept() == []
    server.body = CONTENT
    assert PinnedFile(NAME).fetch().path.read_bytes() == CONTENT


def test_an_error_page_is_not_kept(server):
    server.pin(sha256=None, size=None)
    server.status = 404
    with pytest.raises(versa.ModelUnavailable, match="404"):
        PinnedFile(NAME).fetch()
    assert server.kept() == []


def test_two_processes_at_once_make_one_transfer(server):
    server.released.clear()
    command = [sys.executable, "-c", IN_A_PROCESS, server.url, DIGEST]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.stdout.readline() for process in both] == ["waiting\n"] * 2
    server.released.set()
    printed = {process.communicate()[0].strip() for process in both}
    assert printed == {str(PinnedFile(NAME).fetch().path)}
    assert (server.requests, server.kept()) == (1, [NAME])


@pytest.mark.parametrize("saved_as", [NAME, "runs/BVCC/model_best.pt", "a b/made-up (1).pt"])
def test_the_models_folder_serves_a_file_under_any_name(server, tmp_path, monkeypatch, saved_as):
    downloaded = PinnedFile(NAME).fetch()
    put(tmp_path / "second/same size.pt", CONTENT[::-1])
    file = put(tmp_path / "second" / saved_as)
    (tmp_path / "second/loop").symlink_to(tmp_path / "second")
    (tmp_path / "second/dangling").symlink_to("nowhere")
    (tmp_path / "first").mkdir()
    monkeypatch.setenv("VERSA_MODELS", f"{tmp_path}/first{os.pathsep}{tmp_path}/second/")
    found = PinnedFile(NAME).fetch()
    assert (found.path, found.identity()) == (file, downloaded.identity())


def test_a_namesake_or_an_absent_folder_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "models"))
    with pytest.raises(versa.ModelUnavailable, match="models, which is not a folder"):
        PinnedFile(NAME).fetch()
    put(tmp_path / "models" / NAME, b"<html>")
    with pytest.raises(versa.ModelUnavailable, match="is not the published file"):
        PinnedFile(NAME).fetch()
    assert server.requests == 0


@pytest.mark.parametrize(
    ("kept", "size", "flaw"),
    [(70_000, len(CONTENT), "has 70,000 bytes, not 102,400"), (0, None, "is empty")],
)
def test_a_cut_copy_is_refused_without_a_digest(server, tmp_path, monkeypatch, kept, size, flaw):
    server.pin(sha256=None, size=size)
    put(tmp_path / "models" / NAME, CONTENT[:kept])
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "models"))
    with pytest.raises(versa.ModelUnavailable, match=flaw):
        PinnedFile(NAME).fetch()


@pytest.mark.parametrize(
    "left_at",
    [
        "checkpoints/utmos22_strong_step7459_v1.pt",
        "torchaudio/models/squim_objective_dns2020.pth",
        "torchaudio/models/squim_subjective_bvcc_daps.pth",
    ],
)
def test_what_the_first_release_downloaded_is_found(server, tmp_path, monkeypatch, left_at):
    file, sources = put(tmp_path / "hub" / left_at), known_sources()
    standing_in = replace(sources[file.name], url=server.url, sha256=DIGEST)
    monkeypatch.setitem(sources, file.name, standing_in)
    monkeypatch.setattr(torch.hub, "_hub_dir", str(tmp_path / "hub"))
    assert (PinnedFile(file.name).fetch().path, server.requests) == (file, 0)


def test_a_non_commercial_licence_is_shown_before_the_first_use_only(server, caplog):
    caplog.set_level(logging.INFO, "versa")
    server.pin(licence="CC BY-NC 4.0", non_commercial=True)
    PinnedFile(NAME).fetch()
    PinnedFile(NAME).fetch()
    licence, download = caplog.messages
    assert "non-commercial use only, under CC BY-NC 4.0" in licence
    assert download.startswith("Downloading")
