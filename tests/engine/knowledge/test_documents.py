import asyncio
from hashlib import sha256

import pytest
from pydantic import ValidationError

from atende_engine.core.errors import Conflict, NotFound, TooLarge
from atende_engine.knowledge import indexing
from atende_engine.knowledge.documents import DocumentChange, NewDocument
from atende_engine.knowledge.formats import FORMATS, Format
from atende_engine.knowledge.formats.reading import MAX_CHARACTERS
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import Customers

LONG = "".join(f"# Seção {n}\nO boleto vence no dia {n}.\n" for n in range(20)) + "# Animais\nAceitamos cães."


def change(revision="1", **fields):
    return DocumentChange(
        **{"title": "A", "text": "Novo.", "visibility": "public", **fields}, expected_revision=revision
    )


@pytest.mark.parametrize(
    "fields",
    [{}, {"text": " "}, {"filename": "a.txt"}, {"content": b"a"}, {"text": "a", "filename": "a.txt", "content": b"a"}],
)
def test_a_document_is_a_text_or_a_file(fields):
    with pytest.raises(ValidationError):
        NewDocument(title="A", visibility="public", **fields)


async def test_only_reading_one_document_gives_its_text(documents, customer):
    content = "Carência".encode("cp1252")
    new = NewDocument(title="A", visibility="public", filename="a.txt", content=content)
    created = await documents.create(customer.id, new)
    assert (created.characters, created.checksum, created.text) == (8, sha256(content).hexdigest(), None)
    assert (await documents.page(customer.id, Paging())).data == [created]
    assert (await documents.get(customer.id, created.id)).text == "Carência"


async def test_calls_with_one_external_id_leave_one_document(add, documents, index, customer, operator):
    saved = await asyncio.gather(*(add("Preço", f"Custa {n} reais.", external_id="price") for n in range(6)))
    assert len({document.id for document in saved}) == 1
    assert sorted(document.revision for document in saved) == list("123456")
    stored = await documents.get(customer.id, saved[0].id)
    assert stored.checksum == sha256(stored.text.encode()).hexdigest()
    assert [(chunk.text, chunk.external_id) for chunk in await index.search(operator, "preço", 9)] == [
        (stored.text, "price")
    ]


async def test_a_refused_change_changes_nothing(add, documents, customer, other_customer):
    document = await add("A", "Antigo.")
    await add("B", "Outro.", external_id="b")
    with pytest.raises(Conflict, match="has changed"):
        await documents.replace(customer.id, document.id, change("7"))
    with pytest.raises(Conflict, match="another document has it"):
        await documents.replace(customer.id, document.id, change(external_id="b"))
    with pytest.raises(TooLarge):
        await documents.replace(customer.id, document.id, change(text="a" * (MAX_CHARACTERS + 1)))
    with pytest.raises(NotFound):
        await documents.replace(other_customer.id, document.id, change())
    with pytest.raises(NotFound):
        await documents.delete(other_customer.id, document.id)
    with pytest.raises(NotFound):
        await documents.get(other_customer.id, document.id)
    assert (await documents.get(customer.id, document.id)).text == "Antigo."


async def test_a_long_document_is_found_by_words_then_by_meaning(add, documents, jobs, index, operator, monkeypatch):
    monkeypatch.setattr(indexing, "EMBED_AT_ONCE_CHARACTERS", 100)
    document = await add("Manual", LONG)
    assert document.indexing
    assert [chunk.text for chunk in await index.search(operator, "cães", 3)] == ["Animais\nAceitamos cães."]
    assert await index.search(operator, "cachorro", 1) == []

    worker = asyncio.create_task(jobs.work())
    async with asyncio.timeout(60):
        while document.indexing:
            await asyncio.sleep(0.02)
            document = await documents.get(document.customer_id, document.id)
    worker.cancel()
    assert document.revision == "1"
    assert [chunk.text for chunk in await index.search(operator, "cachorro", 1)] == ["Animais\nAceitamos cães."]


async def test_deleting_a_customer_deletes_their_knowledge(add, db, clock, index, customer, operator):
    await add("A", "Aceitamos cães.")
    assert await index.search(operator, "cães", 1)
    await Customers(db, clock).delete(customer.id)
    assert await index.search(operator, "cães", 1) == []
    for table in ("documents", "document_texts", "chunks", "knowledge_versions"):
        assert not await db.fetch(f"SELECT * FROM {table}")


async def test_a_file_is_outdated_until_it_is_read_by_the_newer_reader(documents, customer, monkeypatch):
    new = NewDocument(title="A", visibility="public", external_id="a", filename="a.html", content=b"a<p hidden>b")
    created = await documents.create(customer.id, new)
    assert (created.outdated, created.warnings) == (False, ['Hidden text was left out: after "a".'])
    monkeypatch.setitem(FORMATS, ".html", Format("html", 99))
    assert (await documents.page(customer.id, Paging())).data[0].outdated
    assert not (await documents.create(customer.id, new)).outdated
