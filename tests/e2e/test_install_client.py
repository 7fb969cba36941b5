"""The Python client as a service installs it: alone, in an empty environment, with dependencies from the index."""

import json
import re
import sys
import tomllib
import venv

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from atende.v1 import engine_pb2_grpc
from tests.e2e.test_clients_examples import printed, shown
from tests.e2e.test_install import git_url
from tests.e2e.wheels import CHECKOUT, run
from tests.standins.replies import answer, search_plan

CLIENT = CHECKOUT / "clients/python"
NEEDED = {"googleapis-common-protos", "grpcio", "grpcio-status", "protobuf", "tenacity", "typing-extensions"}
IMPORT_EVERY_STUB = """
import importlib, pkgutil, atende.v1
for module in pkgutil.iter_modules(atende.v1.__path__):
    importlib.import_module(f"atende.v1.{module.name}")
"""


def built(kind, folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", kind, "--directory", folder, cwd=CLIENT)
    return next(folder.iterdir())


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


@pytest.fixture(params=["wheel", "sdist", "git"])
def source(request, tmp_path):
    if request.param == "git":
        # After a package's name, older versions of pip refuse a URL that has no host.
        url = git_url(tmp_path / "source").replace("file://", "file://localhost")
        return f"atende-client @ {url}#subdirectory=clients/python"
    return built(request.param, tmp_path / "source")


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_client_installs_without_the_server_and_calls_one(source, server, tenant, provider, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    example = tmp_path / "example.py"
    example.write_text((CLIENT / "example.py").read_text())
    tenant.add_document("Carências", "A carência para parto é de 300 dias.")
    provider.script(search_plan("carência parto"), answer("São 300 dias."))

    run(*pip, "install", "--quiet", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", source)

    installed = {package["name"].replace("_", "-") for package in json.loads(run(*pip, "list", "--format=json"))}
    assert installed == {"atende-client", *NEEDED}
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    assert {typed.parent.name for typed in packages.glob("atende*/py.typed")} == {"atende", "atende_client"}
    assert {folder.name for folder in packages.glob("atende*") if not folder.suffix} == {"atende", "atende_client"}
    assert (packages / "atende/v1/engine_pb2.pyi").is_file()
    run(python, "-c", IMPORT_EVERY_STUB)
    assert printed([python, example], server.url, tenant.token, cwd=tmp_path) == shown("text")


def test_the_servers_package_holds_the_same_client_with_all_that_it_needs():
    client, server = project(CLIENT), project(CHECKOUT)

    assert set(client["dependencies"]) <= set(server["dependencies"])
    assert (client["version"], client["requires-python"]) == (server["version"], server["requires-python"])


def test_the_oldest_grpc_and_protobuf_that_the_client_allows_can_import_the_stubs():
    floors = {
        needed.name: Version(bound.version)
        for needed in map(Requirement, project(CLIENT)["dependencies"])
        for bound in needed.specifier
        if bound.operator == ">="
    }
    stub = (CHECKOUT / "generated/atende/v1/engine_pb2.py").read_text()

    assert floors["grpcio"] >= Version(engine_pb2_grpc.GRPC_GENERATED_VERSION)
    assert floors["protobuf"] >= Version(re.search(r"Protobuf Python Version: (\S+)", stub)[1])
