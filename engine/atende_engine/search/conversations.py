"""Finding conversations by a name, a phone or a message's words."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

import structlog

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import AtendeError
from atende_engine.core.words import words
from atende_engine.records.contacts import KINDS, contact
from atende_engine.records.conversation_notes import note_some
from atende_engine.records.known_leads import lead_ids, lead_names
from atende_engine.search.spotlight import Spotlight
from atende_engine.storage.database import Database, places
from atende_engine.storage.tables import Condition
from atende_engine.tenancy.customers import Customer, Customers

MOST = 2000
"""How many of the newest matching messages, keys and leads count."""
INDEX_EVERY_SECONDS = 300
CATCH_UP_SECONDS = 2
"""After this long, a search leaves the rest of the indexing to `work`."""

_PHONE = re.compile(r"[+(]{0,2}[0-9](?:[ ()./-]{0,3}[0-9]){3,19}")

log = structlog.get_logger()


class ConversationSearch:
    def __init__(self, db: Database, customers: Customers) -> None:
        self._db = db
        self._customers = customers
        self._spotlight = Spotlight(db)
        self._is_behind = asyncio.Event()

    async def work(self) -> None:
        """Keeps the indexes nearly up to date, so that a search has little left to add."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_behind.wait(), INDEX_EVERY_SECONDS)
            self._is_behind.clear()
            try:
                for row in await self._db.fetch("SELECT id FROM customers WHERE is_deleted = 0"):
                    await self.index_all(await self._customers.get(row["id"]))
            except AtendeError as error:
                log.error("indexing.failed", cause=error.message)

    async def index_all(self, customer: Customer) -> None:
        while await self._index_some(customer):
            pass

    async def matching(self, customer: Customer, query: str) -> Condition:
        """A condition on the table of conversations."""
        await self._catch_up(customer)
        number = _PHONE.search(query)
        name_parts = words(query.replace(number[0], " ") if number else query)
        spellings = _spellings(number[0], customer.locale) if number else []
        if not (name_parts or spellings):
            return Condition("customer_id = ? AND key = ?", [customer.id, query])
        ids = set(await self._of_leads(customer, name_parts, spellings))
        for kind in ("message", "conversation"):
            ids |= {row["conversation_id"] for row in await self._spotlight.of_kind(customer, kind, query, MOST)}
        own = _holding("search_text", name_parts, spellings)
        found = f"({own.text} OR id IN ({places(ids)}))" if ids else own.text
        return Condition(f"customer_id = ? AND {found}", [customer.id, *own.args, *ids])

    async def _catch_up(self, customer: Customer) -> None:
        until = time.monotonic() + CATCH_UP_SECONDS
        while await self._index_some(customer):
            if time.monotonic() >= until:
                self._is_behind.set()
                return

    async def _index_some(self, customer: Customer) -> bool:
        """Whether more may be left."""
        return any([await note_some(self._db, customer), await self._spotlight.index_newest(customer.id)])

    async def _of_leads(self, customer: Customer, name_parts: list[str], spellings: list[str]) -> list[str]:
        """The conversations of those who are taken for a lead with that name and phone."""
        leads = await self._named(customer, name_parts) if name_parts else []
        if spellings and (leads or not name_parts):
            phone = _holding("value", [], spellings)
            query = f"SELECT lead_id FROM lead_contacts WHERE customer_id = ? AND kind = 'phone' AND {phone.text}"
            rows = await self._db.fetch(f"{query} LIMIT {MOST}", customer.id, *phone.args)
            holders = {row["lead_id"] for row in rows}
            leads = list(holders.intersection(leads) if name_parts else holders)
        if not leads:
            return []
        sources = [
            "lead_refs AS link CROSS JOIN conversations AS c WHERE (c.channel_id, c.ref) = (link.channel_id, link.ref)"
        ]
        sources += [
            f"lead_contacts AS link CROSS JOIN conversations AS c WHERE link.kind = '{kind}' AND c.{kind} = link.value"
            for kind in KINDS
        ]
        theirs = f"c.customer_id = link.customer_id AND link.lead_id IN ({places(leads)}) LIMIT {MOST}"
        rows = [
            row
            for source in sources
            for row in await self._db.fetch(f"SELECT c.body FROM {source} AND {theirs}", *leads)
        ]
        candidates = await asyncio.to_thread(lambda: [Conversation.model_validate_json(row["body"]) for row in rows])
        wanted = set(leads)
        return [id for id, lead in (await lead_ids(self._db, customer, candidates)).items() if lead in wanted]

    async def _named(self, customer: Customer, name_parts: list[str]) -> list[str]:
        """The index has all of a lead's fields, and only the name counts here."""
        ids = [row["id"] for row in await self._spotlight.of_kind(customer, "lead", " ".join(name_parts), MOST)]
        names = {id: " ".join(words(name)) for id, name in (await lead_names(self._db, ids)).items()}
        return [id for id, name in names.items() if all(part in name for part in name_parts)]


def _spellings(number: str, locale: str) -> list[str]:
    """As it was typed, in its one stored spelling, and without the ninth digit that WhatsApp may leave out."""
    digits, whole = re.sub(r"[^0-9]", "", number), contact("phone", number, locale)
    shorter = [digits[1:]] if len(digits) == 9 and digits[0] == "9" else []
    return [digits, *shorter, *([whole.value.removeprefix("+")] if whole else [])]


def _holding(column: str, every: Sequence[str], any_of: Sequence[str]) -> Condition:
    """Both have only letters and digits, so nothing in them is a wildcard."""
    like = f"{column} LIKE ?"
    tests = [like] * len(every) + ([f"({' OR '.join([like] * len(any_of))})"] if any_of else [])
    return Condition(f"({' AND '.join(tests)})", [f"%{part}%" for part in (*every, *any_of)])
