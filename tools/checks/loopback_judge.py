"""A server on this machine that speaks Gemini's protocol, for tests and demonstrations."""

import base64
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

KEY = "loopback-secret-key"


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: Any

    @property
    def prompt(self) -> str:
        return self.body["contents"][0]["parts"][0]["text"]

    @property
    def audio(self) -> bytes:
        return base64.b64decode(self.body["contents"][0]["parts"][1]["inline_data"]["data"])


@dataclass(frozen=True)
class Response:
    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def saying(reply: Any, finish: str = "STOP") -> Response:
    """A response in which the model writes this text, or this object as JSON."""
    content = {"parts": [{"text": reply if isinstance(reply, str) else json.dumps(reply)}]}
    return Response({"candidates": [{"content": content, "finishReason": finish}]})


def failing(status: int, message: str = "", *details: Any, name: str = "") -> Response:
    error = {"code": status, "message": message, "status": name, "details": details}
    return Response({"error": error}, status)


class LoopbackJudge(ThreadingHTTPServer):
    """Serves from the moment it is made. `answer` can be replaced at any time."""

    def __init__(self, answer: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackJudge

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, dict(self.headers), json.loads(sent or "null"))
        self.server.requests.append(request)
        response = self.server.answer(request)
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        # A client that has timed out is gone.
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *_: Any) -> None:
        pass
