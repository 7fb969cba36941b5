"""The package as others install it: from a wheel and from a git URL, away from this checkout."""

import shutil
import venv

import pytest

from tests.e2e import harness
from tests.e2e.command import atende
from tests.e2e.test_spec_calls import INSTRUCTIONS, curl, grpcurl, stub
from tests.e2e.wheels import CHECKOUT, OFFLINE, lend_dependencies, run, wheel
from tests.standins.replies import answer, question_plan, search_plan


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (("init", "--quiet"), ("add", "."), ("commit", "--quiet", "--message", "Snapshot")):
        run("git", *settings, *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def installed(request, tmp_path, monkeypatch):
    """The installed `atende_server` folder. The harness runs that installation's `atende`."""
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    packages = lend_dependencies(home)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = home / "bin/python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", request.param(tmp_path / "source"))
    for package in ("atende", "atende_engine", "atende_server"):
        assert run(python, "-c", f"import {package}; print({package}.__file__)").startswith(str(packages))
    monkeypatch.setattr(harness, "ATENDE", home / "bin/atende")
    return packages / "atende_server"


@pytest.mark.slow
@pytest.mark.sqlite
def test_an_installed_package_answers_the_calls_of_the_specification(installed, start_server, provider):
    server = start_server("--local")
    assert atende("apply", installed / "example", "--yes", server=server).returncode == 0
    token = harness.Tenant(server, "ipe-saude").token
    provider.script(question_plan("Quais planos?"), search_plan("planos de saúde"), answer("São três planos."))

    paused = curl(server, None, {"instructions": INSTRUCTIONS, "hostId": "ipe-saude"})["data"]["result"]
    same_run = {"intentId": paused["intentId"]}
    result = curl(server, token, same_run | {"continuationInput": {"userResponse": "Todos"}})["data"]["result"]

    assert paused["interruptionPayload"]["question"] == "Quais planos?"
    assert result["finalAnswer"]["message"] == "São três planos."
    assert "R$ 289" in provider.requests[-1].user
    for send in (curl, stub, grpcurl):
        assert send(server, token, same_run)["data"]["result"]["finalAnswer"]["message"] == "São três planos."
