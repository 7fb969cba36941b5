from contextlib import ExitStack, closing

import grpc
import pytest

from tests.e2e.harness import Server
from tests.standins.providers import ProviderStandIn


def using(provider):
    return {
        "ATENDE_MODEL": "openai:gpt-4o-mini",
        "ATENDE_MODEL_BASE_URL": provider.url,
        "OPENAI_API_KEY": "sk-stand-in",
        "ATENDE_SPEECH_MODEL": "local:openai/whisper-tiny",
    }


def on(store):
    return {f"ATENDE_{name.upper()}": value for name, value in store.items()}


@pytest.fixture(scope="session")
def shared_provider():
    with ProviderStandIn() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    """The model behind every server, with nothing left of earlier tests."""
    shared_provider.reset()
    return shared_provider


@pytest.fixture(scope="session")
def server(tmp_path_factory, shared_provider, new_store):
    with closing(Server(tmp_path_factory.mktemp("server"), **using(shared_provider), **on(new_store()))) as server:
        yield server.start()


@pytest.fixture(scope="session")
def loopback_server(tmp_path_factory, shared_provider, new_store):
    """One that may call the stand-ins on loopback, as it would an outside agent, a tool server or a webhook."""
    variables = using(shared_provider) | on(new_store()) | {"ATENDE_ALLOWED_PRIVATE_HOSTS": "127.0.0.1"}
    with closing(Server(tmp_path_factory.mktemp("loopback"), **variables)) as server:
        yield server.start()


@pytest.fixture(scope="session")
def local_server(tmp_path_factory, shared_provider, new_store):
    variables = using(shared_provider) | on(new_store())
    with closing(Server(tmp_path_factory.mktemp("local"), "--local", **variables)) as server:
        yield server.start()


@pytest.fixture
def start_server(tmp_path_factory, provider, new_store):
    """`start_server(*flags, **variables)` gives a server of the test's own, to configure, kill and restart."""
    with ExitStack() as servers:

        def start(*flags, **variables):
            server = Server(tmp_path_factory.mktemp("private"), *flags, **using(provider) | on(new_store()) | variables)
            return servers.enter_context(closing(server)).start()

        yield start


@pytest.fixture
def tenant(server):
    return server.new_customer()


@pytest.fixture
def other_tenant(server):
    return server.new_customer(name="Outra loja")


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel
