"""Where a server listens."""

import socket
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from atende_engine.core.errors import Invalid, Unavailable


@dataclass(frozen=True)
class Address:
    ip: str
    port: int

    @classmethod
    def resolve(cls, host: str, port: int) -> Self:
        """Envoy takes only IP addresses. Of a name's several, IPv4 goes first."""
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Invalid(f"cannot find the host {host!r}") from None
        return cls(str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0]), port)

    @property
    def is_loopback(self) -> bool:
        return ip_address(self.ip).is_loopback

    def checked_free(self) -> "Address":
        """This address if it can be listened on, with a port of the system's choice in place of 0."""
        with socket.socket(socket.AF_INET6 if ":" in self.ip else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((self.ip, self.port))
            except OSError as error:
                raise Unavailable(
                    f"cannot listen on {self}: {error.strerror}; choose another --port or --host"
                ) from None
            return Address(self.ip, probe.getsockname()[1])

    def __str__(self) -> str:
        return f"[{self.ip}]:{self.port}" if ":" in self.ip else f"{self.ip}:{self.port}"
