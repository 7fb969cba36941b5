"""People write through the three connectors while the installation fails; then an audit of what each one received."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from random import Random

import uvloop
from aiohttp import ClientError, ClientSession, ClientTimeout, TCPConnector

from atende_engine.core.types import Json
from benchmarks.echo_model import DONE, HEARD, WRITE, echo, mark, marks_in
from benchmarks.engine import provider
from benchmarks.installation import Installation, was_resumed
from benchmarks.platforms import PLATFORM_SECONDS, Phone, on_chatwoot, on_evolution, on_meta, open_channel
from tests.standins.chatwoot import ChatwootStandIn
from tests.standins.evolution import EvolutionStandIn
from tests.standins.postgres import Cluster
from tests.standins.whatsapp_cloud import Meta

BURST_SECONDS = 0.5
MODEL_SECONDS = 0.5
CALM_SECONDS = (1.5, 5)
"""Between one fault's end and the next."""
WRITING_SHARE = 0.4
REPEATED_SHARE = 0.1
"""Of the webhooks that did get a 200."""
PATIENCE_SECONDS = 60
YES, QUESTION = "sim", "Confirma?"


@dataclass
class Chat:
    """One person's side of a conversation, and what atende holds of it in the end."""

    said: list[str] = field(default_factory=list)
    """The messages whose webhook got a 200."""
    received: list[str] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)
    writes: int = 0

    @property
    def marks(self) -> list[str]:
        return marks_in(" ".join(self.said))

    @property
    def unknown(self) -> list[str]:
        return [message["text"] for message in self.history if message.get("delivery") == "unknown"]

    @property
    def never_arrived(self) -> list[str]:
        """The replies marked `unknown` that the person does not have."""
        return list((self._unreceived() & Counter(map(_gist, self.unknown))).elements())

    def faults(self) -> Iterator[str]:
        stored = Counter(message["text"] for message in self.history if message["author"] == "user")
        yield from (f"lost: {text!r} is not in the history" for text in Counter(self.said) - stored)
        yield from (f"doubled: {text!r} is in the history again" for text in stored - Counter(self.said))
        yield from (f"lost: {gist!r} never arrived" for gist in self._unreceived() - Counter(self.never_arrived))
        extra = Counter(map(_gist, self.received)) - self._replies()
        yield from (f"doubled: {gist!r} arrived more often than it was said" for gist in extra)
        yield from self._faults_of_answers(list(self._replies().elements()))

    def _faults_of_answers(self, replies: list[str]) -> Iterator[str]:
        questions = [reply for reply in replies if reply.startswith(QUESTION)]
        done = [reply for reply in replies if reply.startswith(DONE)]
        yield from (f"another reply: {each!r}" for each in replies if not each.startswith((HEARD, QUESTION, DONE)))
        answers = Counter(marks_in(" ".join([*(each for each in replies if each.startswith(HEARD)), *questions[:1]])))
        yield from (f"lost: {each} has no answer" for each in Counter(self.marks) - answers)
        yield from (f"doubled: {each} has an answer too many" for each in answers - Counter(self.marks))
        # A yes to a question that is not known to have been sent is answered by asking again.
        yeses, answered = self.said.count(YES), len(questions[1:] + done)
        if yeses != answered:
            yield f"{'lost' if answered < yeses else 'doubled'}: {yeses} yeses got {answered} replies"
        if self.writes > min(yeses, 1):
            yield f"doubled: {self.writes} writes after {yeses} yeses"
        elif self.writes != len(done):
            yield f"lost: {self.writes} writes, and {len(done)} told of"

    def _replies(self) -> Counter[str]:
        return Counter(_gist(message["text"]) for message in self.history if message["author"] != "user")

    def _unreceived(self) -> Counter[str]:
        return self._replies() - Counter(map(_gist, self.received))


def _gist(reply: str) -> str:
    """A question's choices are worded for each platform."""
    return " ".join([QUESTION, *marks_in(reply)]) if QUESTION in reply else reply


@dataclass
class Evidence:
    chats: list[Chat] = field(default_factory=list)
    repeats: int = 0
    """Webhooks that were posted again."""
    resumed: int = 0
    """How many runs went on after a crash. With none, the faults hit nothing."""

    def faults(self) -> Iterator[str]:
        return (f"person {number}: {fault}" for number, chat in enumerate(self.chats) for fault in chat.faults())

    def __str__(self) -> str:
        chats = self.chats
        return (
            f"{len(chats)} people, {sum(len(chat.said) for chat in chats)} messages, {self.repeats} webhooks repeated,"
            f" {sum(len(chat.received) for chat in chats)} replies received,"
            f" {sum(chat.writes for chat in chats)} writes, {self.resumed} runs resumed after a crash,"
            f" {sum(len(chat.unknown) for chat in chats)} replies unknown"
            f" of which {sum(len(chat.never_arrived) for chat in chats)} never arrived"
        )


@dataclass
class Person:
    client: ClientSession
    url: str
    phone: Phone
    chance: Random
    marks: Iterator[str]
    evidence: Evidence
    chat: Chat = field(default_factory=Chat)

    async def talk(self) -> None:
        """The second burst waits for no reply, so it may come while the first is being answered."""
        await asyncio.sleep(self.chance.uniform(0, CALM_SECONDS[1]))
        await self._burst()
        await asyncio.sleep(self.chance.uniform(BURST_SECONDS, 3))
        await self._burst()
        if self.chance.random() < WRITING_SHARE:
            await self._say(f"{WRITE} {next(self.marks)}")

    async def confirm(self) -> None:
        """Say yes to each question, until cancelled."""
        while True:
            await asyncio.sleep(0.3)
            if self.owes_a_yes:
                await asyncio.sleep(self.chance.uniform(0.5, 1.5))
                await self._say(YES)

    @property
    def owes_a_yes(self) -> bool:
        return sum(QUESTION in text for text in self.phone.received()) > self.chat.said.count(YES)

    async def _burst(self) -> None:
        for _ in range(self.chance.randint(1, 3)):
            await self._say(f"oi {next(self.marks)}")
            await asyncio.sleep(self.chance.uniform(0, BURST_SECONDS))

    async def _say(self, text: str) -> None:
        headers, body = self.phone.write(text)
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                with suppress(ClientError, TimeoutError):
                    async with self.client.post(self.url, data=body, headers=headers) as response:
                        if response.status == 200 and self.chance.random() >= REPEATED_SHARE:
                            break
                self.evidence.repeats += 1
                await asyncio.sleep(0.5)
        self.chat.said.append(text)


def chaos(cluster: Cluster | None, *, people: int, kills: int, seed: int, lease: float = 4) -> Evidence:
    return uvloop.run(_chaos(cluster, people, kills, Random(seed), lease))


async def _chaos(cluster: Cluster | None, people: int, kills: int, chance: Random, lease: float) -> Evidence:
    evidence, marks = Evidence(), map(mark, count())
    client = ClientSession(connector=TCPConnector(limit=0), timeout=ClientTimeout(5))
    async with provider(MODEL_SECONDS, echo) as model, client:
        with ExitStack() as stack:
            meta, chatwoot, evolution = (
                stack.enter_context(each().slow_down(PLATFORM_SECONDS))
                for each in (Meta, ChatwootStandIn, EvolutionStandIn)
            )
            site = Installation(stack, cluster, lease, ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1", **model)
            platforms = [
                (open_channel(site, connector["type"], connector, burst_seconds=BURST_SECONDS), phone, platform)
                for connector, phone, platform in (
                    (meta.connector(), on_meta, meta),
                    (chatwoot.connector, on_chatwoot, chatwoot),
                    (evolution.connector, on_evolution, evolution),
                )
            ]
            crowd = []
            for number in range(people):
                url, phone, platform = platforms[number % len(platforms)]
                crowd.append(Person(client, url, phone(platform, number), Random(chance.random()), marks, evidence))
            await _suffer(site, crowd, kills, chance)
            await asyncio.to_thread(_gather, site, crowd)
            evidence.chats = [person.chat for person in crowd]
            runs = (site.read(f"/ai/runs/{run['id']}") for run in site.listed("/ai/runs"))
            evidence.resumed = await asyncio.to_thread(sum, map(was_resumed, runs))
    return evidence


async def _suffer(site: Installation, crowd: list[Person], kills: int, chance: Random) -> None:
    faults = site.faults(kills, chance)
    async with asyncio.TaskGroup() as listeners:
        listening = [listeners.create_task(person.confirm()) for person in crowd]
        async with asyncio.TaskGroup() as talkers:
            for number, fault in enumerate(faults):
                for person in crowd[number * len(crowd) // len(faults) : (number + 1) * len(crowd) // len(faults)]:
                    talkers.create_task(person.talk())
                await asyncio.sleep(chance.uniform(*CALM_SECONDS))
                await asyncio.to_thread(fault)
        # The audit names whoever is still waiting after this.
        waiting, deadline = crowd, time.monotonic() + PATIENCE_SECONDS
        while waiting and time.monotonic() < deadline:
            await asyncio.sleep(1)
            await asyncio.to_thread(_gather, site, waiting)
            waiting = [person for person in waiting if person.owes_a_yes or any(person.chat.faults())]
        await asyncio.sleep(site.lease + 1)  # Whatever a dead server still held would be repeated by now.
        for task in listening:
            task.cancel()


def _gather(site: Installation, crowd: list[Person]) -> None:
    histories: dict[str, list[Json]] = {}
    for listed in site.listed("/ai/conversations"):
        history = site.read(f"/ai/conversations/{listed['id']}")["messages"]
        histories |= dict.fromkeys(marks_in(" ".join(each["text"] for each in history)), history)
    writes = Counter(marks_in(each["data"]["subject"])[-1] for each in site.listed("/ai/collections/tickets/records"))
    for person in crowd:
        chat = person.chat
        chat.received, chat.writes = person.phone.received(), sum(writes[each] for each in chat.marks)
        chat.history = next((histories[each] for each in chat.marks if each in histories), [])
