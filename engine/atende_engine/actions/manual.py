"""The action that answers for atende itself."""

from typing import Annotated

from pydantic import Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.knowledge.manual import Passage
from atende_engine.shapes import NotBlank

PASSAGES = 5


class Consult(Params):
    question: Annotated[str, Field(max_length=2000, description="The question, in any language."), NotBlank]


class Consulted(Result):
    passages: list[Passage]


@action("consultTolkyFeatures", effect=Effect.READ, end_user=False)
async def consult_features(params: Consult, run: RunContext) -> Consulted:
    """Look up what this platform itself can do, and how to set it up."""
    listed = await run.catalogue()
    texts = [
        f"Action {each.name}: {each.description} {each.unavailable_reason or 'It is available.'}" for each in listed
    ]
    available = ", ".join(each.name for each in listed if each.available)
    texts.append(f"What can this platform do? Its features and capabilities are these actions: {available}.")
    live = [Passage(source="catalogue", text=text) for text in texts]
    return Consulted(passages=await run.manual.search(params.question, live, PASSAGES))
