"""Real `atende serve` processes, and clients for them."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest

ATENDE = Path(sys.executable).with_name("atende")
ADMIN_TOKEN = "the-admin-token-of-the-tests"
ALL_SCOPES = ("runs:write", "turns:write", "agents:read", "agents:write", "data:read", "data:write")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def tool(name):
    """The path of a program that a developer may lack, but CI must have."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")


def environment(**variables):
    """This process's environment without the developer's own settings and keys. None unsets a variable."""
    own = {k: v for k, v in os.environ.items() if not k.startswith("ATENDE_") and not k.endswith("_API_KEY")}
    return {name: str(value) for name, value in (own | variables).items() if value is not None}


def error_of(response):
    """The status and the code of an error, which must have the API's one shape."""
    assert response.headers["content-type"] == "application/json"
    body = response.json()
    assert list(body) == ["error"], body
    assert sorted(body["error"]) == ["code", "message"]
    assert body["error"]["message"]
    return response.status_code, body["error"]["code"]


class Server:
    """`atende serve` on a free port. After `kill9` or `stop`, `start` brings it back on the same port and data."""

    def __init__(self, folder, *flags, **variables):
        self.data_dir = folder / "data"
        self.database_url = variables.get("ATENDE_DATABASE_URL")
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.process = None
        self._log = folder / "log"
        self._flags = flags
        self._environment = environment(**{"ATENDE_ADMIN_TOKEN": ADMIN_TOKEN, "ATENDE_DRAIN_SECONDS": 5} | variables)
        self._clients = ExitStack()
        self.admin = self.client(ADMIN_TOKEN)

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        command = [ATENDE, "serve", "--data-dir", self.data_dir, "--port", str(self.port), *self._flags]
        starts = self.log.count("serving on") if self._log.exists() else 0
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        eventually(lambda: self.log.count("serving on") > starts or self.process.poll() is not None, seconds=60)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill9(self):
        self.process.kill()
        self.process.wait()
        eventually(lambda: not is_listening(self.port))

    def close(self):
        self._clients.close()
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.stop()
            self.process.kill()

    def client(self, token=None, **headers):
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return self._clients.enter_context(client)

    def new_customer(self, **fields):
        response = self.admin.post("/ai/customers", json={"name": "Loja"} | fields)
        assert response.status_code == 201, response.text
        return Tenant(self, response.json()["id"])


class Tenant:
    """A customer of a running server. `http` and `token` have every scope of an operator."""

    def __init__(self, server, id):
        self.server = server
        self.id = id
        self.token = self.key(*ALL_SCOPES)
        self.http = server.client(self.token)

    def key(self, *scopes):
        response = self.server.admin.post("/ai/keys", json={"customer_id": self.id, "scopes": scopes})
        assert response.status_code == 201, response.text
        return response.json()["token"]

    def client(self, *scopes):
        return self.server.client(self.key(*scopes))

    def add_document(self, title, text, visibility="public", **fields):
        body = {"title": title, "text": text, "visibility": visibility} | fields
        response = self.http.post("/ai/documents", json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def run(self, **request):
        """The `result` of a run that starts."""
        response = self.http.post("/runWithAgents", json=request)
        assert response.status_code == 200, response.text
        return response.json()["data"]["result"]


def saying(message, **request):
    """A request for a run that needs no model."""
    return {"plan": {"steps": [{"action": "respondToUser", "params": {"message": message}}]}} | request
