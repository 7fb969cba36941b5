"""How long the inbox's search takes among many conversations. Give `postgres` for that store, and a number."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import system_clock
from atende_engine.search.conversations import ConversationSearch
from atende_engine.storage.database import Database, Statement, Value
from atende_engine.storage.postgres import open_postgres
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.storage.tables import Paging, new_id
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer, Customers, NewCustomer
from tests.standins.postgres import Cluster

COUNT = 100_000
NAMES = ("Maria", "João", "Ana", "José", "Conceição", "Luís", "Bia", "Caio", "Eva", "Rui")
QUERIES = ("maria", "conceicao sobrenome777", "(11) 98005-4321", "4321", "pedido", "protocolo77777", "ninguém")


async def fill(db: Database, customer: Customer, count: int) -> None:
    conversations, random = Conversations(db, system_clock), Random(0)
    say = (
        "INSERT INTO messages (id, conversation_id, position, role, text, is_foreign, created_at)"
        " VALUES (?, ?, 1, 'user', ?, 0, ?)"
    )
    for start in range(0, count, 2000):
        inserts: list[Statement] = []
        said: list[tuple[Value, ...]] = []
        for n in range(start, min(start + 2000, count)):
            user = EndUser(ref=f"u{n}", name=f"{random.choice(NAMES)} Sobrenome{n}", phone=f"+55119{80_000_000 + n}")
            conversation, statements = conversations.opening(Audience(customer, user, "wa"), f"k{n}", None)
            inserts += statements
            said.append((new_id(), conversation.id, f"Onde está o meu pedido? protocolo{n}", conversation.created_at))
        await db.commit(customer.id, inserts[0]._replace(rows=[each.rows[0] for each in inserts]), Statement(say, said))


async def main(cluster: Cluster | None, folder: Path, count: int) -> None:
    async with open_postgres(cluster.new_database()) if cluster else open_sqlite(folder) as db:
        customers, conversations = Customers(db, system_clock), Conversations(db, system_clock)
        customer, search = await customers.create(NewCustomer(name="Loja")), ConversationSearch(db, customers)
        await fill(db, customer, count)

        async def seconds(query: str) -> float:
            began = time.perf_counter()
            found = await search.matching(customer, query)
            page = await conversations.page(customer.id, Paging(page_size=50), None, found, by="last_message_at")
            await conversations.last_of_each([each.id for each in page.data])
            return time.perf_counter() - began

        print(f"the first search, with all {count:,} yet to be indexed: {await seconds('oi'):.1f} s", flush=True)
        began = time.perf_counter()
        await search.index_all(customer)
        print(f"indexing the rest: {time.perf_counter() - began:.0f} s", flush=True)
        for query in QUERIES:
            print(f"{query}: {median([await seconds(query) for _ in range(3)]) * 1000:.0f} ms", flush=True)


if __name__ == "__main__":
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if "postgres" in sys.argv else None
        count = next((int(each) for each in sys.argv if each.isdecimal()), COUNT)
        uvloop.run(main(cluster, Path(stack.enter_context(TemporaryDirectory())), count))
