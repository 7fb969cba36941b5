from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.e2e.harness import eventually, is_listening, saying
from tests.e2e.test_health import down, embedders_of
from tests.standins.replies import small_talk

pytestmark = pytest.mark.slow


def workers_of(server):
    found = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "atende_server.worker" in child.cmdline() else []
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_share_one_embedder_are_replaced_and_end_with_their_parent(postgres, start_server):
    server = start_server("--workers", "2", ATENDE_ADMIN_TOKEN=None, ATENDE_LEASE_SECONDS=3)
    server.admin = server.client((server.data_dir / "admin-token").read_text().strip())
    tenant = server.new_customer()
    for number in range(12):
        tenant.add_document(f"Frete {number}", "O frete é grátis.")
    assert len(embedders_of(server)) == 1

    killed, frozen = workers_of(server)
    killed.kill()
    eventually(lambda: "worker.stopped" in server.log)
    assert all(tenant.run(**saying("Oi"))["success"] for _ in range(10))
    eventually(lambda: server.log.count("worker.replaced") == 1, seconds=60)
    frozen.suspend()
    eventually(lambda: server.log.count("worker.replaced") == 2, seconds=60)
    assert has_ended(frozen)
    assert len(workers_of(server)) == 2
    assert tenant.run(**saying("Oi"))["success"]

    with down(postgres):
        eventually(lambda: server.log.count("not_ready") == 2)
        assert [server.admin.get(path).status_code for path in ("/healthz", "/livez")] == [503, 200]

    family = psutil.Process(server.process.pid).children(recursive=True)
    server.kill9()
    eventually(lambda: all(map(has_ended, family)))


def test_each_worker_has_its_metrics_and_finishes_its_calls_when_stopped(postgres, start_server, provider):
    # Below the range that outgoing connections use, which often hold the port after a free one.
    port = next(port for port in range(20_000, 30_000) if not (is_listening(port) or is_listening(port + 1)))
    server = start_server("--workers", "2", ATENDE_DRAIN_SECONDS=20, ATENDE_METRICS_PORT=port)
    for each in (port, port + 1):
        assert "atende_in_progress" in server.client().get(f"http://127.0.0.1:{each}/metrics").text
    tenant = server.new_customer()
    provider.respond = lambda request: request.reply(small_talk("Olá"), delay=4)
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(tenant.run, instructions="Oi") for _ in range(6)]
        eventually(lambda: len(provider.requests) >= 6, seconds=60)
        family = psutil.Process(server.process.pid).children(recursive=True)
        assert server.stop() == 0
    assert all(call.result()["success"] for call in calls)
    assert not is_listening(server.port)
    assert "worker.stopped" not in server.log
    eventually(lambda: all(map(has_ended, family)))
