"""A TCP proxy on loopback that loses a reply or goes silent, as a bad network does."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class LossyProxy(socketserver.ThreadingTCPServer):
    """Relays to a port, behind TLS if it is given a server's context."""

    daemon_threads = True

    def __init__(self, port, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.lost = 0
        self._flowing = threading.Event()
        self._flowing.set()
        self._port, self._tls, self._doomed = port, tls, []
        if tls:
            tls.set_alpn_protocols(["h2"])
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def lose(self, text):
        """Cut the connection in place of the next bytes from the server that hold `text`."""
        self._doomed.append(text.encode())

    @contextmanager
    def frozen(self):
        """Hold all bytes, with every connection left open."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def finish_request(self, caller, _):
        with (
            suppress(OSError),
            self._tls.wrap_socket(caller, server_side=True) if self._tls else caller as near,
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            self._relay(near, server)

    def _relay(self, caller, server):
        for end in (caller, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while True:
            for source in select.select([caller, server], [], [])[0]:
                self._flowing.wait()
                if not (data := source.recv(1 << 16)):
                    return
                if source is server and self._doomed and self._doomed[0] in data:
                    self._doomed.pop(0)
                    self.lost += 1
                    return
                (caller if source is server else server).sendall(data)
