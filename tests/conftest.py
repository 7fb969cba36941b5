import os
import signal
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings

from atende_engine.core.settings import Settings
from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.customers import Customers, NewCustomer
from atende_server.cli.scenarios.embedder import RememberingEmbedder
from tests.e2e.harness import ADMIN_TOKEN
from tests.standins.postgres import Cluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.pop("ATENDE_DATABASE_URL", None)  # No test may write to a developer's own database.

# What rests on a store's own SQL, locks or transactions. On PostgreSQL, the other tests of both stores are `slow`.
STORE_MATTERS = (
    "tests/engine/actions/test_spotlight.py",
    "tests/engine/privacy/",
    "tests/engine/records/test_constraints.py",
    "tests/engine/records/test_records.py",
    "tests/engine/runs/test_takeover.py",
    "tests/engine/storage/",
    "tests/engine/turns/test_pipeline.py",
)


def pytest_addoption(parser):
    parser.addoption("--store", choices=("sqlite", "postgres"), default="sqlite", help="the database to test on")


def pytest_configure():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Or servers and clusters would outlive the tests.


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(config, items):
    """A test that asks for `postgres` runs on it alone, one that uses `new_store` on both, and the rest on SQLite."""

    def belongs(item):
        if "postgres" in item.fixturenames:
            return config.option.store == "postgres"
        on_both = "new_store" in item.fixturenames and not item.get_closest_marker("sqlite")
        return on_both or config.option.store == "sqlite"

    def is_slow(item):
        if config.option.store == "postgres":
            return "postgres" not in item.fixturenames and not item.nodeid.startswith(STORE_MATTERS)
        return "browser" in item.fixturenames

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may be skipped in CI: {report.longrepr}"
    return report


class ManualClock:
    def __init__(self):
        self.now = datetime(2026, 3, 10, 15, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr("atende_engine.storage.jobs.POLL_SECONDS", 0.1)  # No timer notices that this clock has jumped.
    return ManualClock()


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def new_store(request):
    """`new_store()` gives the settings that choose an empty store of the kind that `--store` names."""
    if request.config.option.store == "sqlite":
        return dict
    cluster = request.getfixturevalue("postgres")
    return lambda: {"database_url": cluster.new_database(), "secret_key": "the-key", "admin_token": ADMIN_TOKEN}


@pytest.fixture
def store(new_store, request):
    chosen = new_store()
    cluster = chosen and request.getfixturevalue("postgres")
    yield chosen
    if cluster:
        cluster.drop(chosen["database_url"])


@pytest.fixture
def stored_bytes(new_store, request):
    """`stored_bytes(folder, url)` gives all that is stored in that database, or else in that data folder."""
    if request.config.option.store == "sqlite":
        return lambda folder, _: b"".join(file.read_bytes() for file in folder.glob("atende.db*"))
    cluster = request.getfixturevalue("postgres")
    return lambda _, url: cluster.dump(url).encode()


@pytest.fixture
async def db(tmp_path, store):
    async with open_store(Settings(data_dir=tmp_path / "data", **store)) as database:
        yield database


@pytest.fixture
async def customer(db, clock):
    return await Customers(db, clock).create(NewCustomer(name="Loja"))


@pytest.fixture
async def other_customer(db, clock):
    return await Customers(db, clock).create(NewCustomer(name="Outra loja"))


@pytest.fixture(scope="session")
async def embedding_model():
    model = EmbeddedEmbedder()
    yield model
    await model.close()


@pytest.fixture(scope="session")
def embedder(embedding_model):
    """The real model, asked once for each text."""
    return RememberingEmbedder(embedding_model)
