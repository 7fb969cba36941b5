"""atende through Envoy beside LangGraph in process, both on one PostgreSQL cluster that waits for the disk."""

import secrets
import sys

import uvloop

from benchmarks.engine import PEER, ROUNDS, compare, in_process, through_envoy
from tests.standins.postgres import Cluster, programs

CALLERS = 50


async def main(rounds: int = ROUNDS) -> None:
    if not programs():
        print("PostgreSQL was not found (initdb, on PATH), so it is not measured.")
        return
    with Cluster(durable=True) as cluster:

        async def langgraph(callers: int) -> float:
            url = cluster.new_database(migrated=False)
            return await in_process("benchmarks.langgraph_side", callers, BENCHMARK_DATABASE_URL=url)

        async def atende(callers: int) -> float:
            url, key, token = cluster.new_database(), secrets.token_hex(), secrets.token_hex()
            return await through_envoy(
                callers, ATENDE_DATABASE_URL=url, ATENDE_SECRET_KEY=key, ATENDE_ADMIN_TOKEN=token
            )

        print(f"callers  {'on PostgreSQL':<40} {'runs/s':>8} {'ratio':>8}")
        await compare({PEER: langgraph, "atende, JSON through Envoy": atende}, CALLERS, rounds)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
