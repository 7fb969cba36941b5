"""The interceptor that decides who is calling, for which customer, and whether they may."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from atende_engine.core.errors import Forbidden, Invalid, NotFound, Unauthenticated
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.tenancy.keys import ADMIN, Caller, Keys, Scope
from atende_server.edge.call import Call

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Auth:
    keys: Keys
    customers: Customers
    refresh: Callable[[], Awaitable[None]]
    local: bool

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        if self.local and not call.policy.from_platform:
            _refuse_web_pages(call)
        if not call.policy.public:
            await self.refresh()  # Another replica may have just revoked the key.
            caller = await self._caller(call)
            if call.policy.admin_only:
                _admit_admin(call, caller)
            else:
                _check_scopes(call, caller)
                call.customer = await self._customer(call, caller)
        yield

    async def _caller(self, call: Call) -> Caller:
        header = call.headers.get("authorization")
        if header is None and self.local:
            return ADMIN
        scheme, _, token = (header or "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("send the header `Authorization: Bearer TOKEN`")
        return await self.keys.authenticate(token.strip())

    async def _customer(self, call: Call, caller: Caller) -> Customer:
        named = _named_customer(call)
        id = caller.customer_id or named
        if not id:
            raise Invalid("the admin must name a customer, with X-Host-Id, hostId or customer_id")
        if named and named != id:
            raise NotFound("no such customer")
        return await self.customers.get(id)


def _refuse_web_pages(call: Call) -> None:
    # There is no Host without Envoy, and then no browser either: none speaks gRPC.
    host = call.headers.get("x-atende-host", "localhost")
    if not _LOOPBACK_HOST.fullmatch(host):
        raise Forbidden("with --local, the Host must be localhost")
    if call.headers.get("origin") not in (None, f"http://{host}"):
        raise Forbidden("with --local, a call from another Origin is refused")


def _admit_admin(call: Call, caller: Caller) -> None:
    if caller != ADMIN:
        raise Forbidden("only the admin token may do this")
    if "customer_id" in call.method.input_type.fields_by_name:
        call.request.customer_id = _named_customer(call) or ""


def _check_scopes(call: Call, caller: Caller) -> None:
    held = caller.scopes.intersection(call.policy.scopes)
    if not call.policy.scopes:
        raise Forbidden("this method is open to nobody")
    if not held:
        raise Forbidden(f"the key needs the scope {' or '.join(call.policy.scopes)}")
    call.end_users_only = held == {Scope.RUNS_END_USER}
    if call.end_users_only and "on_behalf_of" in call.method.input_type.fields_by_name and call.end_user_ref is None:
        raise Forbidden(f"a key with the scope {Scope.RUNS_END_USER} must send onBehalfOf")


def _named_customer(call: Call) -> str | None:
    in_headers = (name.strip() for name in call.headers.get("x-host-id", "").split(","))
    in_request = (getattr(call.request, field, "") for field in ("host_id", "customer_id"))
    in_json = (call.json_body or {}).get("customer_id") or ""
    names = {*in_headers, *in_request, in_json} - {""}
    if len(names) > 1:
        raise Invalid("X-Host-Id, hostId and customer_id must name the same customer")
    return names.pop() if names else None
