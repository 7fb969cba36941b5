"""The questions that the agents could not answer, and the answering of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field

from atende_engine.core.errors import Conflict, NotFound
from atende_engine.core.types import NotBlank
from atende_engine.insights.grouping import Grouping
from atende_engine.knowledge.documents import Document, Documents, NewDocument
from atende_engine.storage.database import Database, Row, sql

LISTED_GROUPS = 100
NEWEST_OF_A_GROUP = 50
WORDINGS = 5

_GROUP = "COALESCE(group_id, gist)"
_OPEN = "unanswered_questions WHERE customer_id = ? AND day >= ? AND day <= ? AND document_id IS NULL"
_MOST_ASKED = (
    f"WITH asked AS (SELECT id, created_at, {_GROUP} AS label FROM {_OPEN}),"
    " listed AS (SELECT label, COUNT(*) AS times, MAX(created_at) AS latest, COUNT(*) OVER () AS total FROM asked"
    f" GROUP BY label ORDER BY times DESC, latest DESC, label LIMIT {LISTED_GROUPS}),"
    " placed AS (SELECT id, label, times, latest, total,"
    " ROW_NUMBER() OVER (PARTITION BY label ORDER BY created_at DESC) AS place FROM asked JOIN listed USING (label))"
    " SELECT id, label, times, total, conversation_id, text, gist FROM placed JOIN unanswered_questions USING (id)"
    f" WHERE place <= {NEWEST_OF_A_GROUP} ORDER BY times DESC, latest DESC, label, place"
)


@dataclass(frozen=True)
class QuestionGroup:
    id: str
    """That of the question which it shows."""
    question: str
    count: int
    conversation_ids: list[str]
    other_wordings: list[str]
    suggested_title: str


@dataclass(frozen=True)
class UnansweredQuestion:
    conversation_id: str
    created_at: str
    text: str


class NewAnswer(BaseModel):
    title: Annotated[str, Field(max_length=256), NotBlank]
    text: Annotated[str, Field(max_length=10_000), NotBlank]


@dataclass(frozen=True)
class Questions:
    db: Database
    grouping: Grouping
    documents: Documents

    async def most_asked(self, customer_id: str, first: date, last: date) -> tuple[list[QuestionGroup], int]:
        """With how many groups there are in all."""
        await self.grouping.catch_up(customer_id)
        rows = await self.db.fetch(_MOST_ASKED, customer_id, first.isoformat(), last.isoformat())
        groups = defaultdict(list)
        for row in rows:
            groups[row["label"]].append(row)
        return [_group(each) for each in groups.values()], rows[0]["total"] if rows else 0

    async def answer(self, customer_id: str, id: str, answer: NewAnswer) -> Document:
        """The document holds only what the caller sent, so none of an asker's words are published unseen."""
        await self.grouping.catch_up(customer_id)
        query = "SELECT gist, group_id, document_id FROM unanswered_questions WHERE customer_id = ? AND id = ?"
        if not (rows := await self.db.fetch(query, customer_id, id)):
            raise NotFound("no such question")
        title, asked = answer.title.strip(), rows[0]
        text = f"{title}\n{answer.text.strip()}"  # In one passage, so that whoever finds the question has the answer.
        if asked["document_id"]:
            document = await self.documents.get(customer_id, asked["document_id"])
            if document.text != text:
                raise Conflict(f"the document {document.id} already answers it; edit that", code="already_answered")
            return document
        new = NewDocument(title=title, text=text, visibility="public", external_id=f"question:{id}")
        document = await self.documents.create(customer_id, new)
        await self.db.commit(
            customer_id,
            sql(
                "UPDATE unanswered_questions SET document_id = ?"
                " WHERE customer_id = ? AND document_id IS NULL AND (group_id = ? OR gist = ?)",
                *(document.id, customer_id, asked["group_id"], asked["gist"]),
            ),
        )
        return document


async def questions_of(db: Database, conversation_id: str) -> list[UnansweredQuestion]:
    query = "SELECT created_at, text FROM unanswered_questions WHERE conversation_id = ? ORDER BY created_at"
    rows = await db.fetch(query, conversation_id)
    return [UnansweredQuestion(conversation_id, row["created_at"], row["text"]) for row in rows]


def _group(newest: Sequence[Row]) -> QuestionGroup:
    """It shows its commonest wording, and of those the shortest, which says the least about its asker."""
    times = Counter(row["gist"].casefold() for row in newest)
    wordings: dict[str, Row] = {}
    for row in sorted(newest, key=lambda row: (-times[row["gist"].casefold()], len(row["text"]))):
        wordings.setdefault(row["gist"].casefold(), row)
    shown, *others = wordings.values()
    return QuestionGroup(
        id=shown["id"],
        question=shown["text"],
        count=shown["times"],
        conversation_ids=list(dict.fromkeys(row["conversation_id"] for row in newest)),
        other_wordings=[row["text"] for row in others[:WORDINGS]],
        suggested_title=shown["gist"],
    )
