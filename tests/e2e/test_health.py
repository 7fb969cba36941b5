from contextlib import contextmanager, suppress

import grpc
import psutil
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.e2e.harness import error_of, eventually

pytestmark = pytest.mark.slow


def is_serving(server, name):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        return HealthStub(channel).Check(HealthCheckRequest(service=name)).status == HealthCheckResponse.SERVING


@contextmanager
def down(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


@contextmanager
def frozen(postgres):
    leader = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    leader.suspend()
    processes = [leader, *leader.children()]
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


@pytest.mark.parametrize("fault", [down, frozen])
def test_without_its_database_a_server_is_alive_but_not_ready(postgres, start_server, fault):
    server = start_server()

    with fault(postgres):
        assert error_of(server.admin.get("/healthz")) == (503, "unavailable")
        eventually(lambda: not is_serving(server, ""), seconds=20)
        assert not is_serving(server, "atende.v1.TurnService")
        assert server.client().get("/livez").json() == {"status": "alive"}
        assert is_serving(server, "alive")

    eventually(lambda: is_serving(server, ""), seconds=20)
    assert server.admin.get("/healthz").status_code == 200


def embedders_of(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return [child for child in children if child.status() != "zombie" and "embedded.serve" in child.cmdline()[-1]]


def test_a_frozen_embedder_is_replaced_and_words_are_searched_meanwhile(start_server):
    server = start_server()
    tenant = server.new_customer()
    tenant.add_document("Frete", "O frete é grátis acima de 200 reais.")
    tenant.add_document("Horário", "Abrimos às nove.")

    def found(query):
        run = tenant.run(plan={"steps": [{"action": "ragSearch", "params": {"query": query}}]})
        return [title for title in ("Frete", "Horário") if title in str(run)]

    [embedder] = embedders_of(server)
    embedder.suspend()

    assert found("frete") == ["Frete"]
    eventually(lambda: not embedder.is_running(), seconds=20)
    eventually(lambda: "Frete" in found("shipping cost"), seconds=30)
