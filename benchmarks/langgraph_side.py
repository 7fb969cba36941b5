"""The workload as a LangGraph graph with synchronous checkpoints. Prints its runs a second."""

import json
import operator
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from psycopg import AsyncConnection
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks.workload import INSTRUCTIONS, STEPS, rate, scripted_reply

CONNECTIONS = 10


class State(TypedDict, total=False):
    instructions: str
    plan: dict[str, Any]
    results: Annotated[list[dict[str, Any]], operator.add]
    message: str


async def plan(state: State) -> State:
    return {"plan": json.loads(scripted_reply(state["instructions"]))}


async def empty_step(state: State) -> State:
    return {"results": [{}]}


async def answer(state: State) -> State:
    [step] = json.loads(scripted_reply(f"Step 1: {state['results']}"))["steps"]
    return {"message": json.loads(step["params"])["message"]}


def build() -> StateGraph[State]:
    """The steps run side by side, as atende runs them."""
    graph = StateGraph(State).add_node("planner", plan).add_node("answer", answer)
    steps = [f"step_{number}" for number in range(STEPS)]
    for step in steps:
        graph.add_node(step, empty_step).add_edge("planner", step)
    return graph.add_edge(START, "planner").add_edge(steps, "answer").add_edge("answer", END)


@asynccontextmanager
async def checkpointer() -> AsyncIterator[AsyncSqliteSaver | AsyncPostgresSaver]:
    """On the PostgreSQL database that BENCHMARK_DATABASE_URL names, or else on SQLite."""
    if url := os.environ.get("BENCHMARK_DATABASE_URL"):
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        async with AsyncConnectionPool[AsyncConnection[DictRow]](
            url, min_size=CONNECTIONS, kwargs=options, open=False
        ) as pool:
            yield AsyncPostgresSaver(pool)
    else:
        with TemporaryDirectory() as folder:
            async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
                yield saver


async def measure(callers: int, seconds: float) -> float:
    async with checkpointer() as checkpoints:
        await checkpoints.setup()
        graph = build().compile(checkpointer=checkpoints)

        async def call(_: int) -> str:
            state = await graph.ainvoke(
                State(instructions=INSTRUCTIONS), {"configurable": {"thread_id": str(uuid4())}}, durability="sync"
            )
            return str(state["message"])

        return await rate(call, callers, seconds)


if __name__ == "__main__":
    print(uvloop.run(measure(int(sys.argv[1]), float(sys.argv[2]))))
