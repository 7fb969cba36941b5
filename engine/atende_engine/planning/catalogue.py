"""Which actions a model is told of, and how."""

import asyncio
import re
from collections.abc import Sequence
from itertools import zip_longest

from cachetools import LRUCache

from atende_engine.actions.action import Action
from atende_engine.actions.builtin.mail import send_email
from atende_engine.actions.context import RunContext
from atende_engine.conversations.conversations import Message
from atende_engine.core.types import Json
from atende_engine.core.words import content_words, language_of, terms, words
from atende_engine.knowledge.ranking import Corpus, pack_terms, pack_vectors
from atende_engine.models.asking import clipped, quoted
from atende_engine.models.embedder import Embedder, Vectors, query_meaning

TOOLS_HEADING = "More actions, which are the business's own systems. They already know who is asking."

_MAX_CHARACTERS = 500
_CACHED_CORPORA = 64
_CACHED_VECTORS = 20_000


def short_line(action: Action) -> str:
    return f"- {_signature(action)}: {action.description}"


def full_line(action: Action) -> str:
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    return " ".join([short_line(action), *notes, _gives(action)])


def short_tool_line(tool: Action, room: int) -> str:
    """Another program wrote these words, so they are quoted."""
    return f"- {quoted(clipped(_signature(tool), room))}: {quoted(clipped(tool.description, room))}"


def full_tool_line(tool: Action) -> str:
    params = {name: _untitled(schema) for name, schema in tool.planned_parameters.items()}
    return f"{short_tool_line(tool, 1000)} Params: {clipped(quoted(params), 4000)} {_gives(tool)}"


def asker(*, is_end_user: bool) -> str:
    return "one of its clients, who may see and change only their own records" if is_end_user else "its own staff"


async def own_address(run: RunContext, actions: Sequence[Action]) -> list[str]:
    emails = await run.records.own_emails() if run.audience.end_user and send_email in actions else []
    return [f"Their e-mail: {quoted(email)}" for email in emails[:1]]


def _signature(action: Action) -> str:
    required = action.parameters.get("required", [])
    return f"{action.name}({', '.join(name if name in required else f'{name}?' for name in action.planned_parameters)})"


def _gives(action: Action) -> str:
    fields = [field.alias or name for name, field in action.result.model_fields.items()]
    return f"Gives {clipped(quoted([*fields, *action.inner_results]), 1000)}."


def _untitled(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "title"}


class ToolFinder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: LRUCache[str, bytes] = LRUCache(_CACHED_VECTORS)
        self._corpora: LRUCache[tuple[Action, ...], Corpus] = LRUCache(_CACHED_CORPORA)

    async def relevant(self, run: RunContext, tools: tuple[Action, ...], history: Sequence[Message]) -> list[Action]:
        """As many as the model has room for, the nearest first."""
        # "E a de novembro?" names no tool, but the messages before it do.
        earlier = "\n".join(said.text for said in reversed(history[-3:]))
        latest = [exchange.answer for exchange in run.task.exchanges[-1:]]
        queries = list(filter(None, [run.task.own_words, *latest, earlier])) or [""]
        return await self.nearest(tools, queries, run.model.profile.tools_shown) if tools else []

    async def nearest(self, tools: tuple[Action, ...], queries: Sequence[str], count: int) -> list[Action]:
        """Each query's best, then each one's second best, and so on. By words alone while the embedder is out."""
        corpus, queries = await self._corpus(tools), [query[:_MAX_CHARACTERS] for query in queries]
        meanings: Sequence[Vectors | None] = [None] * len(queries)
        if corpus.has_vectors:
            meanings = await asyncio.gather(*(query_meaning(self._embedder, query) for query in queries))
        rankings = await asyncio.to_thread(lambda: list(map(corpus.best, queries, meanings, [count] * len(queries))))
        best = (int(place) for peers in zip_longest(*rankings) for place in peers if place is not None)
        return [tools[place] for place in dict.fromkeys([*best, *range(len(tools))])][:count]

    async def _corpus(self, tools: tuple[Action, ...]) -> Corpus:
        if corpus := self._corpora.get(tools):
            return corpus
        texts, vectors = [_wording(tool) for tool in tools], []
        for text in texts:
            if not (vector := await self._vector(text)):
                return await asyncio.to_thread(_corpus, texts, [b""] * len(texts))
            vectors.append(vector)
        corpus = self._corpora[tools] = await asyncio.to_thread(_corpus, texts, vectors)
        return corpus

    async def _vector(self, text: str) -> bytes | None:
        """One at a time, so that runs share the work, and one that runs out of time leaves less for the next."""
        if text not in self._vectors and (meaning := await query_meaning(self._embedder, text)) is not None:
            self._vectors[text] = pack_vectors(meaning)
        return self._vectors.get(text)


def spoken_name(tool: Action) -> str:
    """`bank.getCardLimit` as `get card limit`."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", tool.name.partition(".")[2]).lower().split())


def _wording(tool: Action) -> str:
    return f"{spoken_name(tool)}: {tool.description}"[:_MAX_CHARACTERS]


def _corpus(texts: Sequence[str], vectors: Sequence[bytes]) -> Corpus:
    rows = []
    for place, text in enumerate(texts):
        language = language_of(said := words(text))
        stems = pack_terms(terms(content_words(said, language), language))
        rows.append({"id": str(place), "language": language, "terms": stems, "vectors": vectors[place]})
    return Corpus(rows)
