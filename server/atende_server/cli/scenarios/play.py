"""Plays one scenario once, on its own copy of the business."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from atende_engine.core.errors import AtendeError, Invalid
from atende_engine.core.language import language_of, say
from atende_engine.models.asking import clipped, quoted
from atende_engine.models.chat import LASTING_FAULTS, ModelError
from atende_engine.runs.task import Step
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.usage import Period
from atende_server.cli.scenarios.changes import changes_to_records, faults_of_changes, other_changes
from atende_server.cli.scenarios.expectations import faults_by_judge, faults_of_reply
from atende_server.cli.scenarios.records import all_records, faults_of_records, give_records, leads_by_name
from atende_server.cli.scenarios.report import Outcome
from atende_server.cli.scenarios.scenario import USER, Person, Scenario, ScenarioFile, Turn
from atende_server.cli.scenarios.stage import Copy, Stage
from atende_server.cli.scenarios.talk import Reply, Talk

_OUTAGES = {"model_unavailable", "model_timeout", "model_rate_limited", "timeout", *LASTING_FAULTS}
_SOME_PHONE = "+55 11 99000-0000"
_MAX_CONFIRMATIONS = 10
_SHOWN_CHARACTERS = 300


async def play(file: ScenarioFile, stage: Stage) -> Outcome:
    began, now, outcome = time.monotonic(), stage.moment(file.scenario.now), Outcome()
    async with stage.copy(now, file.scenario.tools) as business:
        try:
            await _Play(file, business, outcome, is_slow=stage.uses_the_embedded_model).run()
        except Invalid as error:
            outcome.end("mistake", error.message)
        except ModelError as error:
            outcome.end("outage", f"the model gave no answer ({error.code}): {error.message}")
        except AtendeError as error:
            outcome.end("failed", error.message)
        outcome.usage.update(await _usage(business, now))
    outcome.seconds = time.monotonic() - began
    return outcome


class _Play:
    def __init__(self, file: ScenarioFile, business: Copy, outcome: Outcome, *, is_slow: bool) -> None:
        self._file, self._business, self._outcome = file, business, outcome
        self._person = _person_of(file.scenario)
        self._talk = Talk(business, file.scenario, self._person, is_slow=is_slow)
        self._lines: list[dict[str, str]] = []
        self._steps: list[Step] = []

    async def run(self) -> None:
        scenario, business = self._file.scenario, self._business
        await give_records(business, self._file, self._person)
        before = [] if scenario.expect_changes is None else await all_records(business)
        faults: list[str] = []
        for index, turn in enumerate(scenario.turns):
            place = f"turn {index + 1} (line {self._file.source.line(('turns', index))})"
            faults = [f"{place}: {fault}" for fault in await self._faults_of(turn)]
            if faults and index + 1 < len(scenario.turns):  # The later lines would answer something that was not said.
                return self._outcome.end("failed", *faults)
        if scenario.expect_records or scenario.expect_changes is not None:
            after, zone = await all_records(business), ZoneInfo(business.customer.time_zone)
            leads = {name: lead.id for name, lead in (await leads_by_name(business, self._person)).items()}
            faults += faults_of_records(scenario.expect_records, after, leads, zone)
            if scenario.expect_changes is not None:
                changes = [*changes_to_records(before, after), *await other_changes(business, self._steps)]
                faults += faults_of_changes(scenario.expect_changes, changes, leads, zone)
        return self._outcome.end("failed" if faults else "passed", *faults)

    async def _faults_of(self, turn: Turn) -> list[str]:
        customer, first = self._business.customer, len(self._steps)
        answers = iter(turn.answers)
        yeses = iter([say("yes", language_of(customer.locale))] * (_MAX_CONFIRMATIONS if turn.confirm else 0))
        reply = await self._say(turn.say)
        while reply.asks and (text := next(yeses if reply.asks_to_confirm else answers, None)):
            reply = await self._say(text)
        faults = [
            f"the tool {tool} was called, and has no answer under `tools`"
            for tool in dict.fromkeys(self._business.outside.unanswered)
        ]
        faults += faults_of_reply(turn.expect, reply, self._steps[first:], is_direct=self._file.scenario.direct)
        if turn.expect.judge and not faults:
            judge = self._business.engine.tenancy.models.get(customer, customer.model or reply.model)
            faults += await faults_by_judge(judge, turn.expect.judge, self._lines[:-1], reply.text)
        return faults

    async def _say(self, text: str) -> Reply:
        transcript = self._outcome.transcript
        transcript.append(f"> {text}")
        reply = await self._talk.say(text)
        transcript += [*map(_shown, reply.steps), f"< {f'[{reply.agent}] ' if reply.agent else ''}{reply.text}"]
        self._lines += [{"person": text}, {"agent": reply.text}]
        self._steps += reply.steps
        if reply.error_code in _OUTAGES:
            raise ModelError(reply.error or "", code=reply.error_code)
        if down := next((step for step in reply.steps if step.error_code in _OUTAGES), None):
            raise ModelError(down.error or "", code=down.error_code)
        return reply


def _person_of(scenario: Scenario) -> EndUser | None:
    """One who must be found as a lead needs a phone."""
    if scenario.direct and not scenario.user:
        return None
    person = EndUser(ref="usr_scenario", **dict(scenario.user or Person()))
    leads = [each.lead for each in scenario.records] + [each.lead for each in scenario.expect_records]
    if not person.phone and USER in leads + [each.lead for each in scenario.expect_changes or ()]:
        person.phone = _SOME_PHONE
    return person


def _shown(step: Step) -> str:
    params = clipped(quoted(step.params), _SHOWN_CHARACTERS)
    result = step.error or (clipped(quoted(step.result), _SHOWN_CHARACTERS) if step.result and not step.speech else "")
    return f"  {step.action} {params}: {step.status} {result}".rstrip()


async def _usage(business: Copy, began: datetime) -> dict[str, float]:
    days = Period.model_validate({"from": began.date() - timedelta(days=2)})
    totals = (await business.engine.tenancy.spending.report(business.customer, days))["totals"]
    return {name: value or 0 for name, value in totals.items()}
