"""Whether a turn's reply is what its scenario expects."""

from collections.abc import Iterator, Sequence

from atende_engine.models.asking import ModelReply, ask, prompt_text, quoted
from atende_engine.models.chat import ChatModel
from atende_engine.runs.run import REFUSALS
from atende_engine.runs.task import Step
from atende_server.cli.scenarios.facts import missing, stated, states
from atende_server.cli.scenarios.scenario import Expect
from atende_server.cli.scenarios.talk import Reply

_JUDGE = prompt_text(__package__, "judge")
_ADMISSION = "não sei|não encontr*|não tenho|não consigo|não há informa*"
_DECLINED = ("forbidden", "infeasible")
_NO_FAULT = {None, "cancelled", "rejected"}


class Verdict(ModelReply):
    reason: str
    holds: bool


def faults_of_reply(expect: Expect, reply: Reply, steps: Sequence[Step], *, is_direct: bool) -> Iterator[str]:
    # An agent passes a refusal on as a reply like any other. To a direct caller it is a failed run.
    is_a_reply = reply.error_code in REFUSALS and (not is_direct or expect.dont_know)
    if not (reply.error_code in _NO_FAULT or is_a_reply or (expect.may_fail and reply.run)):
        yield f"the turn failed ({reply.error_code}): {reply.error}"
    yield from (f"expected the reply to contain {quoted(fact)}" for fact in missing(expect.contains, reply.text))
    yield from (f"expected the reply not to contain {quoted(fact)}" for fact in stated(expect.not_contains, reply.text))
    read = quoted([step.result for step in steps]).replace("\\n", " ")
    yield from (f"expected no step to read {quoted(fact)}" for fact in stated(expect.not_read, read))
    tried = {step.action for step in steps}
    yield from (f"expected the action {action}" for action in expect.actions if action not in tried)
    yield from (f"expected no {action}" for action in expect.no_actions if action in tried)
    if expect.agent not in (None, reply.agent):
        yield f"expected the agent {expect.agent}, and it was {reply.agent or 'none'}"
    for wanted, happened, noun in (
        (expect.handoff, reply.handoff, "handoff"),
        (expect.approval, reply.approval, "wait for approval"),
        (expect.asks, reply.asks, "question"),
        (expect.dont_know, _does_not_know(reply, steps), '"I don\'t know"'),
    ):
        if wanted not in (None, happened):
            yield f"expected {'a' if wanted else 'no'} {noun}"


def _does_not_know(reply: Reply, steps: Sequence[Step]) -> bool:
    is_flagged = any(step.speech == "answer" and (step.result or {}).get("unanswered") for step in steps)
    return is_flagged or reply.error_code in _DECLINED or states(reply.text, _ADMISSION)


async def faults_by_judge(model: ChatModel, claim: str, earlier: Sequence[dict[str, str]], reply: str) -> list[str]:
    question = f"Conversation: {quoted(earlier)}\nReply: {quoted(reply)}\nClaim: {quoted(claim)}"
    verdict = await ask(model, Verdict, _JUDGE, question, max_tokens=300)
    return [] if verdict.holds else [f"expected {quoted(claim)}, and the judge said: {verdict.reason}"]
