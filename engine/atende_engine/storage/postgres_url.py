"""Turning a PostgreSQL URL, as a host hands it out, into one that asyncpg takes and that is no less safe."""

import os
import ssl
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import certifi

from atende_engine.core.errors import Invalid

CONNECT_SECONDS = 5
BAD_URL = "ATENDE_DATABASE_URL: must be postgresql://user:password@host:port/database, with symbols percent-encoded"

# What tunes another driver, or only says where the URL came from. asyncpg would send it to the server as a setting.
_FOR_OTHER_DRIVERS = {
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("client_encoding", "fallback_application_name", "load_balance_hosts", "sslcompression", "sslsni"),
    *("connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("pool_mode", "supa", "uselibpqcompat", "workaround"),
}
# What asyncpg cannot enforce, with the values that ask for nothing.
_UNENFORCEABLE = {
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
}
_VARIABLES = {"sslmode": "PGSSLMODE", "sslrootcert": "PGSSLROOTCERT", "channel_binding": "PGCHANNELBINDING"}


class PostgresUrl(NamedTuple):
    dsn: str
    connect_seconds: int
    is_pooled: bool
    """Whether it says that a pooler is in between. Many such URLs do not."""


def read_url(url: str) -> PostgresUrl:
    params = {name: value for name, variable in _VARIABLES.items() if (value := os.environ.get(variable))}
    params |= {name: value for name, value in _params(url) if name not in _FOR_OTHER_DRIVERS}
    for name, harmless in _UNENFORCEABLE.items():
        if name in params and params.pop(name) not in harmless:
            raise _invalid(
                f"{name} cannot be enforced; remove it, and use sslmode=verify-full to be sure of the server"
            )
    seconds = params.pop("connect_timeout", "0")
    if not seconds.isdecimal():
        raise _invalid("connect_timeout must be a whole number of seconds")
    if (schema := params.pop("schema", "public")) != "public":
        params["search_path"] = '"{}"'.format(schema.replace('"', '""'))
    is_pooled = params.pop("pgbouncer", "false") != "false"
    _settle_tls(params)
    return PostgresUrl(f"{url.partition('?')[0]}?{urlencode(params)}", int(seconds) or CONNECT_SECONDS, is_pooled)


def _params(url: str) -> list[tuple[str, str]]:
    """Part of a password that is read as a host or a database would be repeated in an error."""
    try:
        parts = urlsplit(url)
        params = parse_qsl(parts.query, strict_parsing=True)
    except ValueError:
        raise Invalid(BAD_URL) from None
    if parts.scheme not in ("postgresql", "postgres") or url.count("@") != int("@" in parts.netloc) or "#" in url:
        raise Invalid(BAD_URL)
    return params


def _settle_tls(params: dict[str, str]) -> None:
    # It is a yes or a no to some drivers, and a mode to others.
    if (mode := params.pop("ssl", "false").lower()) not in ("false", "0"):
        params.setdefault("sslmode", "require" if mode in ("true", "1") else mode)
    if params.get("sslmode") == "no-verify":
        params["sslmode"] = "require"
    if (binding := params.pop("channel_binding", "prefer")) not in ("disable", "prefer", "require"):
        raise _invalid("channel_binding must be disable, prefer or require")
    # asyncpg has no channel binding. Checking the certificate and its name keeps out the same man in the middle.
    if binding == "require" or params.get("sslrootcert") == "system":
        if params.get("sslmode") == "disable":
            raise _invalid("channel_binding=require and sslrootcert=system need TLS, which sslmode=disable turns off")
        params["sslmode"] = "verify-full"
    own_roots = os.path.expanduser("~/.postgresql/root.crt")  # noqa: PTH111 (pathlib raises where there is no home)
    if params.get("sslmode") == "verify-full" and not os.access(own_roots, os.F_OK):
        params.setdefault("sslrootcert", "system")
    if params.get("sslrootcert") == "system":
        params["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    for name in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        if name in params and params.get("sslmode") != "disable" and not os.access(params[name], os.R_OK):
            raise _invalid(f"{name} names the file {params[name]}, which cannot be read")


def _invalid(fault: str) -> Invalid:
    return Invalid(f"ATENDE_DATABASE_URL: {fault}")
