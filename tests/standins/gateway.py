"""What the stand-ins for Chatwoot and Evolution API share."""

import json
import threading
import urllib.error
import urllib.request
from collections import deque
from dataclasses import replace
from itertools import count

from tests.standins.web import Site


class Gateway(Site):
    """A subclass gives `route`. Set `webhook_url`, and its events are posted there; `events` has them all."""

    def __init__(self):
        super().__init__()
        self._server.socket.listen(1024)  # Under load, the default of 5 would make callers wait.
        self.webhook_url = None
        self.events = []
        """Each is its headers and its body."""
        self._ids = count(5000)
        self._faults = {}
        self._lock = threading.Lock()

    def fail(self, path, *replies, after_acting=False):
        """Answer the next calls whose path holds `path` with these `Raw` replies."""
        self._faults.setdefault(path, deque()).extend((reply, after_acting) for reply in replies)

    def post(self, headers, body):
        """One attempt. Gives the webhook's status, or None if there was no answer."""
        self.events.append((headers, body))
        if not self.webhook_url:
            return None
        request = urllib.request.Request(self.webhook_url, body, {"content-type": "application/json"} | headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5) as response:
                return response.status
        except urllib.error.HTTPError as error:
            with error:
                return error.code
        except OSError:
            return None

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            queue = next((queue for path, queue in self._faults.items() if queue and path in request.path), None)
            fault, acts = queue.popleft() if queue else (None, True)
            reply = self.route(request) if acts else None
        reply = fault or reply
        self._closing.wait(reply.delay)
        return replace(reply, delay=0)


def encoded(event):
    return json.dumps(event).encode()
