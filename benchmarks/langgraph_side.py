"""The workload as a LangGraph graph with synchronous SQLite checkpoints. Prints its runs a second."""

import json
import operator
import sys
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import uvloop
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.workload import INSTRUCTIONS, STEPS, rate, scripted_reply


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
    return {"message": json.loads(scripted_reply(f"Sources: {state['results']}"))["message"]}


def build() -> StateGraph[State]:
    """The steps run side by side, as atende runs them."""
    graph = StateGraph(State).add_node("planner", plan).add_node("answer", answer)
    steps = [f"step_{number}" for number in range(STEPS)]
    for step in steps:
        graph.add_node(step, empty_step).add_edge("planner", step)
    return graph.add_edge(START, "planner").add_edge(steps, "answer").add_edge("answer", END)


async def measure(callers: int, seconds: float) -> float:
    with TemporaryDirectory() as folder:
        async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as checkpoints:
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
