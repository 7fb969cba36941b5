"""Servicers behind their interceptors, called through grpcio-testing with no network."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import grpc
import grpc_testing
import pytest
import structlog

from atende.v1 import customers_pb2, engine_pb2, options_pb2
from atende_engine.core.errors import Forbidden
from atende_engine.tenancy.customers import Customers
from atende_engine.tenancy.keys import Keys, NewKey
from atende_server.edge import contracts
from atende_server.edge.auth import Auth
from atende_server.edge.call import Call
from atende_server.edge.errors import report_errors
from atende_server.edge.handlers import method_handlers
from atende_server.edge.servicers import Servicer
from atende_server.services import servicers
from atende_server.services.customers import CustomerService
from atende_server.services.engine import EngineService


class AsyncContext:
    """grpcio-testing's context is synchronous, and cannot abort."""

    def __init__(self, context):
        self._context = context
        self.invocation_metadata = context.invocation_metadata

    async def abort(self, code, details, metadata):
        self._context.set_code(code)
        self._context.set_details(details)
        self._context.set_trailing_metadata(metadata)
        raise grpc.aio.AbortError


@pytest.fixture
def customers(db, clock):
    return Customers(db, clock)


@pytest.fixture
def auth(db, clock, customers):
    return Auth(Keys(db, clock, customers, "admin"), customers, db.refresh, local=False)


@pytest.fixture
def invoke(auth):
    async def invoke(code, name, request, token="admin"):
        loop, servicer = asyncio.get_running_loop(), Servicer.of(code)
        service = servicer.service
        handle = method_handlers(servicer, [report_errors, auth])[name].unary_unary

        def bridge(body, context):
            with suppress(grpc.aio.AbortError):
                return asyncio.run_coroutine_threadsafe(handle(body, AsyncContext(context)), loop).result()

        server = grpc_testing.server_from_dictionary(
            {service: SimpleNamespace(**{name: bridge})}, grpc_testing.strict_real_time()
        )
        metadata = [("authorization", f"Bearer {token}")]
        rpc = server.invoke_unary_unary(service.methods_by_name[name], metadata, request.SerializeToString(), None)
        reply, _, code, details = await asyncio.to_thread(rpc.termination)
        return SimpleNamespace(reply=reply, code=code, details=details)

    return invoke


def test_every_service_has_one_servicer():
    assert sorted(servicer.service.name for servicer in servicers(Mock())) == sorted(contracts.services())


def test_a_method_with_no_code_is_named_before_the_server_starts():
    class HealthService:
        pass

    with pytest.raises(NotImplementedError, match="HealthService has no code for CheckHealth"):
        Servicer.of(HealthService())


async def test_a_customer_is_created_once(invoke, customers):
    request = customers_pb2.CreateCustomerRequest(id="loja", name="Loja")
    first, second = [await invoke(CustomerService(customers), "CreateCustomer", request) for _ in range(2)]
    assert customers_pb2.Customer.FromString(first.reply).locale == "pt-BR"
    assert second.code == grpc.StatusCode.ALREADY_EXISTS


async def test_a_bug_shows_its_text_to_neither_the_caller_nor_the_log(invoke):
    async def get(id):
        raise RuntimeError("sk-secret")

    with structlog.testing.capture_logs() as logs:
        done = await invoke(
            CustomerService(SimpleNamespace(get=get)), "GetCustomer", customers_pb2.GetCustomerRequest()
        )
    assert done.code == grpc.StatusCode.INTERNAL
    assert logs[0]["error"] == "RuntimeError"
    assert "sk-secret" not in f"{done.details} {logs}"


@pytest.mark.parametrize(("scope", "names"), [("runs:end_user", ["open"]), ("runs:write", ["open", "closed"])])
async def test_a_key_for_end_users_lists_only_their_actions(invoke, auth, customer, scope, names):
    async def listing(audience):
        return [SimpleNamespace(name="open", end_user=True), SimpleNamespace(name="closed", end_user=False)]

    key = await auth.keys.create(NewKey(customer_id=customer.id, scopes=[scope]))
    servicer = EngineService(runs=None, catalogue=SimpleNamespace(listing=listing))
    done = await invoke(servicer, "ListActions", engine_pb2.ListActionsRequest(), key.token)
    assert [action.name for action in engine_pb2.ListActionsResponse.FromString(done.reply).data.actions] == names


async def test_a_method_with_no_policy_is_refused_even_to_the_admin(auth):
    context = SimpleNamespace(invocation_metadata=lambda: [("authorization", "Bearer admin")])
    call = Call(contracts.services()["RunService"].methods[0], options_pb2.Policy(), b"", context)
    with pytest.raises(Forbidden, match="open to nobody"):
        await auth(call).__aenter__()
