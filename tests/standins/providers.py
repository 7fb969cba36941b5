"""A local server that speaks the wire formats of OpenAI, Anthropic and Gemini."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Raw:
    """An HTTP response as it goes on the wire, after `delay` seconds. A status of None drops the connection."""

    status: int | None = 200
    body: str | bytes | dict | list = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    """With lower-case names."""
    body: dict

    @property
    def system(self):
        if "contents" in self.body:
            return _text(self.body["systemInstruction"]["parts"])
        return _text(self.body.get("system") or self.body["messages"][0]["content"])

    @property
    def user(self):
        if "contents" in self.body:
            return _text(self.body["contents"][-1]["parts"])
        return _text(self.body["messages"][-1]["content"])

    def reply(self, content, delay=0):
        """A good response in this request's format, whose text is `content`, or its JSON."""
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        if self.path.endswith(":generateContent"):
            body = gemini_reply(text)
        elif self.path.endswith("/audio/transcriptions"):
            usage = {"type": "tokens", "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
            body = {"text": text, "usage": usage | {"input_token_details": {"audio_tokens": INPUT_TOKENS}}}
        elif self.path.endswith("/messages"):
            body = anthropic_reply(text)
        else:
            body = openai_reply(text)
        return Raw(200, body, delay=delay)


def openai_reply(text, finish="stop", **usage):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "stand-in",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS} | usage,
    }


def anthropic_reply(text, finish="end_turn", **usage):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "stand-in",
        "content": [{"type": "text", "text": text}],
        "stop_reason": finish,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS} | usage,
    }


def gemini_reply(text, finish="STOP", **usage):
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": finish}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS} | usage,
    }


def gemini_quota(delay, quota="GenerateRequestsPerMinutePerProjectPerModel-FreeTier"):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return Raw(429, {"error": {"code": 429, "message": "Over.", "status": "RESOURCE_EXHAUSTED", "details": details}})


class ProviderStandIn:
    """Answers with what `script` queued, then with what `respond(request)` returns.

    A reply is the model's text (a str, or a dict for its JSON), or a `Raw`. A GET checks a key: it goes to
    `key_checks`, and gets the `Raw` that `check_key(request)` returns.
    """

    def __init__(self):
        self.requests = []
        self.key_checks = []
        self._closing = threading.Event()
        self.reset()

    def reset(self):
        self.requests.clear()
        self.key_checks.clear()
        self.check_key = lambda request: Raw(200, {"data": []})
        self.respond = lambda request: Raw(400, {"error": {"message": "the stand-in has no reply left"}})
        self._script = deque()

    def script(self, *replies):
        self._script.extend(replies)

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self._server.answer_check = self._answer_check
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer_check(self, request):
        self.key_checks.append(request)
        return self.check_key(request)

    def _answer(self, request):
        self.requests.append(request)
        try:
            reply = self._script.popleft()
        except IndexError:
            reply = self.respond(request)
        raw = reply if isinstance(reply, Raw) else request.reply(reply)
        return Raw(None) if self._closing.wait(raw.delay) else raw


def _form(content, kind):
    """A file is bytes, and any other field is text."""
    form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + content, policy=policy.HTTP)
    return {part.get_param("name", header="content-disposition"): part.get_content() for part in form.iter_parts()}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send(self.server.answer_check(self._request({})))

    def do_POST(self):
        content, kind = self.rfile.read(int(self.headers["Content-Length"])), self.headers.get("Content-Type", "")
        body = _form(content, kind) if kind.startswith("multipart/") else json.loads(content)
        self._send(self.server.answer(self._request(body)))

    def _request(self, body):
        return Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)

    def _send(self, raw):
        if raw.status is None:
            self.close_connection = True
            return
        content = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        content = content.encode() if isinstance(content, str) else content
        self.send_response(raw.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(content)} | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
