"""Search beside plain BM25: `python benchmarks/retrieval.py FOLDER`, on the folder's `retrieval.json`."""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from rank_bm25 import BM25Okapi

from atende_engine.core.clock import system_clock
from atende_engine.core.words import words
from atende_engine.knowledge.documents import Documents, NewDocument
from atende_engine.knowledge.search import SearchIndex
from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.models.embedder import Embedder
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customers, NewCustomer

TOP = 5

Rankings = list[list[str | None]]
"""For each question, the document of each result, best first."""


class Passage(BaseModel):
    id: str
    title: str
    text: str


class Question(BaseModel):
    text: str
    document_id: str


class DataSet(BaseModel):
    documents: list[Passage]
    questions: list[Question]


def plain_bm25(data: DataSet) -> Rankings:
    """Lower case and no accents; no stemming and no titles."""
    ranker = BM25Okapi([words(passage.text) for passage in data.documents])
    ids = [passage.id for passage in data.documents]
    return [ranker.get_top_n(words(question.text), ids, TOP) for question in data.questions]


async def atende(data: DataSet, embedder: Embedder) -> Rankings:
    """Two chunks of one document take two places, as they do in what a model is given."""
    with TemporaryDirectory() as folder:
        async with open_sqlite(Path(folder)) as db:
            customer = await Customers(db, system_clock).create(NewCustomer(name="Benchmark"))
            index, jobs = SearchIndex(db, embedder), Jobs(db, system_clock)
            documents = Documents(db, system_clock, embedder, jobs, index)
            worker = asyncio.create_task(jobs.work())
            for passage in data.documents:
                new = NewDocument(title=passage.title, text=passage.text, visibility="public", external_id=passage.id)
                document = await documents.create(customer.id, new)
                while document.indexing:
                    await asyncio.sleep(1)
                    document = await documents.get(customer.id, document.id)
            worker.cancel()
            return [
                [chunk.external_id for chunk in await index.search(Audience(customer), question.text, TOP)]
                for question in data.questions
            ]


def recall(data: DataSet, rankings: Rankings, top: int) -> float:
    found = (question.document_id in ranking[:top] for question, ranking in zip(data.questions, rankings, strict=True))
    return sum(found) / len(data.questions)


async def compare(data: DataSet) -> None:
    embedder = EmbeddedEmbedder()
    try:
        methods = {"plain BM25": plain_bm25(data), "atende": await atende(data, embedder)}
    finally:
        await embedder.close()
    print(f"{len(data.documents)} documents, {len(data.questions)} questions")
    for name, rankings in methods.items():
        print(f"{name:<12}recall@1 {recall(data, rankings, 1):.1%}   recall@{TOP} {recall(data, rankings, TOP):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(compare(DataSet.model_validate_json((parser.parse_args().folder / "retrieval.json").read_bytes())))
