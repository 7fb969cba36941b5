import pytest

from atende_engine.knowledge.documents import Documents, NewDocument
from atende_engine.knowledge.search import SearchIndex
from atende_engine.storage.jobs import Jobs
from atende_engine.tenancy.audience import Audience, EndUser


@pytest.fixture
def jobs(db, clock):
    return Jobs(db, clock)


@pytest.fixture
def index(db, embedder):
    return SearchIndex(db, embedder)


@pytest.fixture
def documents(db, clock, embedder, jobs, index):
    return Documents(db, clock, embedder, jobs, index)


@pytest.fixture
def add(documents, customer):
    async def add(title, text, visibility="public", owner=customer, **fields):
        return await documents.create(owner.id, NewDocument(title=title, text=text, visibility=visibility, **fields))

    return add


@pytest.fixture
def operator(customer):
    return Audience(customer)


@pytest.fixture
def end_user(customer):
    return Audience(customer, EndUser(ref="ana"))
