"""A server whose disk fills up, and one that is backed up as it serves."""

import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.e2e.harness import ATENDE, Server, environment, error_of, saying


@pytest.fixture
def own(tmp_path):
    with closing(Server(tmp_path)) as server:
        yield server.start()


def atende(*args, **variables):
    return subprocess.run([ATENDE, *args], env=environment(**variables), capture_output=True, text=True)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can change another process's limits")
def test_a_full_disk_is_a_clear_error_and_work_resumes_with_room(own):
    shop, acknowledged = own.new_customer(), []
    limits = resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE)
    room = max(file.stat().st_size for file in own.data_dir.iterdir()) + 300_000
    resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))

    for number in range(200):
        request = saying("Olá! " * 400, requestKey=str(number))
        if (response := shop.http.post("/runWithAgents", json=request)).status_code != 200:
            break
        acknowledged.append(response.json()["data"]["result"])
    assert error_of(response) == (503, "unavailable")
    assert "disk" in response.json()["error"]["message"]
    assert shop.run(intentId=acknowledged[0]["intentId"]) == acknowledged[0]

    resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE, limits)
    assert shop.run(**saying("De volta."))["success"]
    assert [shop.run(intentId=result["intentId"]) for result in acknowledged] == acknowledged
    assert own.stop() == 0
    with closing(sqlite3.connect(own.data_dir / "atende.db")) as stored:
        assert stored.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_commands_back_up_a_running_server_and_restore_it_with_its_key(own, tmp_path):
    file, key, new = tmp_path / "atende.backup", own.data_dir / "secret-key", tmp_path / "new"
    shop = own.new_customer()

    assert f"Keep a copy of {key}" in atende("backup", file, "--data-dir", own.data_dir).stdout
    refused = atende("restore", file, "--data-dir", new)
    assert (refused.returncode, "ATENDE_SECRET_KEY" in refused.stderr) == (1, True)
    assert atende("restore", file, "--data-dir", new, ATENDE_SECRET_KEY=key.read_text().strip()).returncode == 0
    with closing(sqlite3.connect(new / "atende.db")) as stored:
        assert stored.execute("SELECT id FROM customers").fetchall() == [(shop.id,)]
