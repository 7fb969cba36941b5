"""A loopback web server that stands in for a webhook's endpoint, or for SearXNG."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.standins.providers import Raw


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    """With lower-case names."""
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Site:
    """Answers with the `Raw` replies that `script` queued, then with `otherwise`."""

    def __init__(self, tls=None):
        self.requests = []
        self.otherwise = Raw(200)
        self._script = deque()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self._server.latency = 0
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def script(self, *replies):
        self._script.extend(replies)

    def slow_down(self, seconds):
        """Each reply comes this long after the request was acted on."""
        self._server.latency = seconds
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        reply = self._script.popleft() if self._script else self.otherwise
        self.requests.append(request)
        self._closing.wait(reply.delay)
        return reply


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:  # The caller was killed.
            return
        raw = self.server.answer(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        time.sleep(self.server.latency)
        if raw.status is None:
            return
        content = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        content = content.encode() if isinstance(content, str) else content
        self.send_response(raw.status)
        for name, value in ({"Content-Length": len(content)} | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def searxng_reply(*results, unresponsive=()):
    hits = [{"url": url, "title": title, "content": content, "engine": "brave"} for title, url, content in results]
    return Raw(200, {"query": "", "results": hits, "answers": [], "unresponsive_engines": list(unresponsive)})
