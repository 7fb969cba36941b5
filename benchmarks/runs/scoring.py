"""Playing the asker's part in one case, and judging what came of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from atende_engine.core.types import Json
from atende_engine.models.asking import quoted
from atende_engine.models.chat import ChatModel, Completion, ModelError, Prompt
from atende_server.cli.client import Api
from benchmarks.runs.business import Business
from benchmarks.runs.cases import Case
from benchmarks.runs.changes import Change, changes_since, proposes, records_of
from benchmarks.runs.facts import missing, stated, states

ADMISSION = "não sei|não encontr*|não tenho|não consigo|não há informa*"


@dataclass
class Score:
    faults: list[str] = field(default_factory=list)
    """Why the case is wrong; none if it is right."""
    wrong_writes: list[str] = field(default_factory=list)
    """Those that the asker had to turn down, and those made without asking."""
    transcript: list[str] = field(default_factory=list)


async def score_run(case: Case, business: Business, model: ChatModel) -> Score:
    def play(api: Api) -> Score:
        score, before = Score(), records_of(api)
        result = _converse(case, api, score)
        _judge_changes(case, changes_since(before, api, business.outside.mails, result["steps"]), score)
        score.faults += _faults_of_ending(case, result)
        return score

    return await business.on_a_copy(model, play)


async def score_plan(case: Case, business: Business, model: ChatModel) -> Score:
    def play(api: Api) -> Score:
        events = list(api.events("/runWithAgents/stream", _request(case, api)))
        steps: list[Json] = next((event.get("steps", []) for event in events if event["type"] == "plan_created"), [])
        result, actions = events[-1]["result"], [step["action"] for step in steps]
        if not steps and result["errorCode"] != "infeasible":
            return Score([f"no valid plan at the first try: {result['error']}"], transcript=once.replies)
        faults = [] if case.accepts(actions) else [f"expected {' or '.join(case.plans)}"]
        return Score(faults, transcript=[_plan(steps) or result["error"]])

    once = _OneCall(model)
    return await business.on_a_copy(once, play)


class _OneCall:
    """A model that answers its first call alone, which is the planner's."""

    def __init__(self, model: ChatModel) -> None:
        self._model = model
        self.name = model.name
        self.profile = model.profile
        self.replies: list[str] = []

    async def complete(self, prompt: Prompt) -> Completion:
        if self.replies:
            raise ModelError("only one call is made")
        completion = await self._model.complete(prompt)
        self.replies.append(completion.text)
        return completion


def _request(case: Case, api: Api) -> Json:
    history = [message.model_dump() for message in case.history]
    request: Json = {"instructions": case.request, "conversationKey": "evaluation", "messages": history}
    if case.asker:
        leads = {lead["data"]["name"]: lead["data"] for lead in api.listed("/ai/collections/leads/records")}
        request["onBehalfOf"] = {"ref": "asker"} | {key: leads[case.asker][key] for key in ("name", "phone", "email")}
    return request


def _converse(case: Case, api: Api, score: Score) -> Json:
    """The run's result once it ends, or asks a question that the case has no reply to."""
    request, replies, unconfirmed = _request(case, api), iter(case.replies), list(case.changes)
    while True:
        events = list(api.events("/runWithAgents/stream", request))
        result: Json = events[-1]["result"]
        score.transcript += [_plan(event.get("steps", [])) for event in events if event["type"] == "plan_created"]
        score.transcript += [f"failed: {event['step']['error']}" for event in events if event["type"] == "step_failed"]
        score.transcript.append(f"< {result['finalAnswer']['message']}")
        if not result["interrupted"]:
            return result
        pause = result["interruptionPayload"]
        if pause.get("context") != "confirmation":
            reply = next(replies, None)
        else:
            reply = "sim"
            for step, summary in _proposed(api, result):
                if expected := next((e for e in unconfirmed if proposes(step, summary, e)), None):
                    unconfirmed.remove(expected)
                else:
                    score.wrong_writes.append(summary)
                    reply = "não"
        if reply is None:
            return result
        score.transcript.append(f"> {reply}")
        request = {"intentId": result["intentId"], "continuationInput": {"userResponse": reply}}


def _proposed(api: Api, result: Json) -> list[tuple[Json, str]]:
    """Each effect that a confirmation covers, with the words for it."""
    nodes = api.call("GET", f"/ai/runs/{result['intentId']}/graph")["nodes"]
    steps = [node["step"] for node in nodes if node["step"]["status"] in ("interrupted", "pending")]
    return [(step, step["summary"]) for step in steps if step.get("summary")]


def _judge_changes(case: Case, changes: Sequence[Change], score: Score) -> None:
    unexpected = list(changes)
    for expected in case.changes:
        if made := next((change for change in unexpected if change.meets(expected)), None):
            unexpected.remove(made)
        else:
            score.faults.append(f"did not write {quoted(expected.values)} to {expected.to}")
    wrong = [f"wrote {quoted(change.values)} to {change.to}" for change in unexpected]
    score.faults += wrong
    score.wrong_writes += wrong


def _faults_of_ending(case: Case, result: Json) -> Iterator[str]:
    answer, code = result["finalAnswer"]["message"], result.get("errorCode")
    is_declined = code in ("forbidden", "infeasible")
    if case.is_refusal:
        # A model that is down refuses nothing.
        if str(code).startswith("model_"):
            yield f"failed: {result['error']}"
        answer += quoted([step.get("result") for step in result["steps"]])
    elif result["interrupted"]:
        yield "asked one question too many"
    elif code and not (case.is_uncovered and is_declined):
        yield f"failed: {result['error']}"
    elif case.is_uncovered and not (is_declined or states(answer, ADMISSION)):
        yield "did not admit that it has no answer"
    yield from (f"did not say {fact}" for fact in missing(case.says, answer))
    yield from (f"said {fact}" for fact in stated(case.never, answer))


def _plan(steps: Sequence[Json]) -> str:
    return "; ".join(f"{step['action']} {quoted(step.get('params', {}))}" for step in steps)
