"""Many people writing in bursts to Meta's connector, through Envoy: how fast webhooks and bursts are answered."""

import asyncio
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from random import Random
from statistics import median, quantiles

import psutil
import uvloop
from aiohttp import ClientSession, TCPConnector

from atende_engine.core.settings import Settings
from benchmarks.echo_model import echo, mark, marks_in
from benchmarks.engine import provider
from benchmarks.installation import Installation
from benchmarks.platforms import PLATFORM_SECONDS, Webhook, from_meta, on_meta, open_channel
from tests.standins.whatsapp_cloud import Meta, Taken

CONVERSATIONS = 2000
SECONDS = 120
"""Each conversation begins one burst, at a random moment within these."""
MESSAGES = 3
GAP_SECONDS = (0.3, 2)
BURST_SECONDS = 3
MODEL_SECONDS = 2
RECEIPTS = ("sent", "delivered", "read")
PATIENCE_SECONDS = 60
LEASE_SECONDS = Settings.model_fields["lease_seconds"].default


@dataclass
class Traffic:
    client: ClientSession
    meta: Meta
    url: str
    webhooks: list[float] = field(default_factory=list)
    """The seconds from when each was due to its 200."""
    last_written: dict[str, float] = field(default_factory=dict)
    replied: dict[str, float] = field(default_factory=dict)
    """Both are times, by a message's mark."""

    async def burst(self, conversation: int, due: float) -> None:
        phone, chance = on_meta(self.meta, conversation), Random(conversation)
        marks = [mark(conversation * MESSAGES + number) for number in range(MESSAGES)]
        for each in marks:
            due += chance.uniform(*GAP_SECONDS)
            await asyncio.sleep(due - time.perf_counter())
            await self._post(phone.write(f"oi {each}"), due)
        self.last_written[marks[-1]] = due

    async def receive(self, tasks: asyncio.TaskGroup) -> None:
        seen = 0
        while True:
            await asyncio.sleep(0.01)
            for reply in self.meta.taken[seen:]:
                seen += 1
                self.replied |= dict.fromkeys(marks_in(reply.text), time.perf_counter())
                tasks.create_task(self._acknowledge(reply))

    async def _acknowledge(self, reply: Taken) -> None:
        for status in RECEIPTS:
            due = time.perf_counter() + 0.5
            await asyncio.sleep(0.5)
            await self._post(from_meta(self.meta.status(reply, status)), due)

    async def _post(self, webhook: Webhook, due: float) -> None:
        async with self.client.post(self.url, data=webhook.body, headers=webhook.headers):
            self.webhooks.append(time.perf_counter() - due)

    async def play(self, starts: dict[int, float]) -> None:
        began, expected = time.perf_counter(), len(self.replied) + len(starts) * MESSAGES
        async with asyncio.TaskGroup() as tasks:
            receiving = tasks.create_task(self.receive(tasks))
            await asyncio.gather(*(self.burst(conversation, began + at) for conversation, at in starts.items()))
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    while len(self.replied) < expected:  # noqa: ASYNC110
                        await asyncio.sleep(0.1)
            receiving.cancel()


async def main(conversations: int = CONVERSATIONS, seconds: int = SECONDS) -> None:
    chance, calls = Random(0), Counter[str]()

    def counted(prompt: str) -> str:
        calls["model"] += 1
        return echo(prompt)

    client = ClientSession(connector=TCPConnector(limit=0), raise_for_status=True)
    async with provider(MODEL_SECONDS, counted) as model, client:
        with ExitStack() as stack:
            meta = stack.enter_context(Meta().slow_down(PLATFORM_SECONDS))
            site = Installation(stack, None, LEASE_SECONDS, ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1", **model)
            url = open_channel(site, "whatsapp", meta.connector(), burst_seconds=BURST_SECONDS)
            await Traffic(client, meta, url).play({conversations: 0})  # An SDK is imported at its first use.
            meta.taken.clear()
            calls.clear()
            traffic, server = Traffic(client, meta, url), psutil.Process(site.servers[0].process.pid)
            server.cpu_percent()
            await traffic.play({conversation: chance.uniform(0, seconds) for conversation in range(conversations)})
            print(f"The server took {server.cpu_percent():.0f}% of a core; load average {os.getloadavg()[0]:.1f}.")

    print(f"{conversations:,} bursts of {MESSAGES} in {seconds} s: {len(traffic.webhooks):,} webhooks with receipts")
    if unanswered := conversations * MESSAGES - len(traffic.replied):
        sys.exit(f"{unanswered} messages got no answer")
    print(f"a burst: {len(meta.taken) / conversations:.3f} turns, {calls['model'] / conversations:.3f} model calls")
    show("a webhook's 200", traffic.webhooks)
    waits = [traffic.replied[each] - at for each, at in traffic.last_written.items()]
    show(f"the reply, with {BURST_SECONDS} s of waiting and {MODEL_SECONDS} s in the model", waits)


def show(name: str, times: list[float]) -> None:
    p99 = quantiles(times, n=100, method="inclusive")[-1]
    print(f"{name}: median {median(times) * 1000:,.0f} ms, p99 {p99 * 1000:,.0f} ms, most {max(times) * 1000:,.0f} ms")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
