from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings

from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.customers import Customers, NewCustomer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class ManualClock:
    def __init__(self):
        self.now = datetime(2026, 3, 10, 15, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
async def db(tmp_path):
    async with open_sqlite(tmp_path / "data") as database:
        yield database


@pytest.fixture
async def customer(db, clock):
    return await Customers(db, clock).create(NewCustomer(name="Loja"))


@pytest.fixture
async def other_customer(db, clock):
    return await Customers(db, clock).create(NewCustomer(name="Outra loja"))


@pytest.fixture(scope="session")
async def embedder():
    model = EmbeddedEmbedder()
    yield model
    await model.close()
