"""Runs with writes and mails while servers are killed, a replica is frozen and PostgreSQL crashes; then an audit."""

import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import httpx2

from atende_engine.core.types import Json
from benchmarks.installation import Installation, was_resumed
from tests.e2e.harness import eventually
from tests.standins.postgres import Cluster
from tests.standins.smtp import MailServer

CALLERS = 16
LEAVING_SHARE = 0.25
PATIENCE_SECONDS = 120


@dataclass
class Evidence:
    """What callers were told, and what was there in the end. A request is known by its key."""

    told: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    runs: list[Json] = field(default_factory=list)
    records: Counter[str] = field(default_factory=Counter)
    mails: Counter[str] = field(default_factory=Counter)
    completed_while_frozen: dict[str, str] = field(default_factory=dict)
    """Each run's revision."""

    def faults(self) -> Iterator[str]:
        stored = {run["id"] for run in self.runs}
        yield from (f"{key}: its run was lost" for key, ids in self.told.items() if not ids or ids - stored)
        counts = Counter(run["instructions"] for run in self.runs)
        yield from (f"{key}: {count} runs" for key, count in counts.items() if count > 1)
        for run in self.runs:
            yield from (f"{run['instructions']}: {fault}" for fault in self._faults_of(run))

    def _faults_of(self, run: Json) -> Iterator[str]:
        key, code = run["instructions"], run["error_code"]
        statuses = {step["step_number"]: step["status"] for step in run["result"]["steps"]}
        effects = {1: self.records[f"{key}a"], 2: self.mails[key], 3: self.records[f"{key}b"]}
        for number, count in effects.items():
            status = statuses.get(number)
            if count not in {"completed": (1,), "unknown": (0, 1)}.get(status or "", (0,)):
                yield f"step {number} is {status}, and happened {count} times"
        is_done = run["status"] == "completed" and all(statuses.get(number) == "completed" for number in effects)
        if not (is_done or code == "unavailable" or (code, statuses.get(2)) == ("effect_unknown", "unknown")):
            yield f"ended as {run['status']} ({code})"
        if self.completed_while_frozen.get(run["id"], run["revision"]) != run["revision"]:
            yield "changed after the frozen replica woke"

    @property
    def resumed(self) -> int:
        """How many runs went on after a crash. With none, the faults hit nothing."""
        return sum(map(was_resumed, self.runs))

    def __str__(self) -> str:
        endings = Counter(run["error_code"] or run["status"] for run in self.runs)
        return (
            f"{len(self.runs)} runs {dict(endings)}, {self.resumed} resumed after a crash,"
            f" {self.records.total()} records, {self.mails.total()} mails"
        )


def _request(key: str) -> Json:
    def write(subject: str) -> Json:
        params = {"operation": "create", "collection": "tickets", "data": {"subject": subject}}
        return {"action": "formFlowCrud", "params": params}

    mail = {"action": "sendEmail", "params": {"to": "ana@example.com", "subject": key, "body": "Segue."}}
    return {"requestKey": key, "instructions": key, "plan": {"steps": [write(f"{key}a"), mail, write(f"{key}b")]}}


def _call(http: httpx2.Client, key: str, leaves: bool, told: set[str]) -> None:
    """Repeat a request until its run has ended for good or, for a caller who leaves, until it has an id."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline and not (leaves and told):
        with suppress(httpx2.TransportError), http.stream("POST", "/runWithAgents/stream", json=_request(key)) as reply:
            for event in (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:")):
                told.add(event["intentId"])
                if event.get("result") and event["result"].get("errorCode") != "unavailable":
                    return
        time.sleep(0.25)


def chaos(cluster: Cluster | None, *, runs: int, kills: int, seed: int, lease: float = 4) -> Evidence:
    chance, evidence = random.Random(seed), Evidence()
    with ExitStack() as stack, ThreadPoolExecutor(CALLERS) as callers:
        smtp = stack.enter_context(MailServer())
        site = Installation(stack, cluster, lease, ATENDE_SMTP_URL=smtp.url, ATENDE_MAIL_FROM="a@example.com")

        def note_completed() -> None:
            assert cluster
            query = "SELECT id, revision FROM runs WHERE body::json->>'status' = 'completed'"
            evidence.completed_while_frozen = dict(row.split("|") for row in cluster.execute(query, site.url).split())

        faults = site.faults(kills, chance, note_completed)
        # Each fault has its share of the runs, or they would all be over by the time that the first was mended.
        for number, fault in enumerate(faults):
            keys = [f"run-{n}-" for n in range(number, runs, len(faults))]
            for key in keys:
                callers.submit(_call, site.http, key, chance.random() < LEAVING_SHARE, evidence.told[key])
            eventually(evidence.told[chance.choice(keys[1 : len(keys) * 2 // 3])].copy, PATIENCE_SECONDS)
            fault()
        callers.shutdown()

        def is_settled() -> bool:
            time.sleep(0.2)
            return not any(r["status"] == "running" or r["error_code"] == "crashed" for r in site.listed("/ai/runs"))

        with suppress(AssertionError):  # The audit names the runs that were left.
            eventually(is_settled, lease * 5)
        evidence.runs = [site.http.get(f"/ai/runs/{run['id']}").json() for run in site.listed("/ai/runs")]
        evidence.records.update(each["data"]["subject"] for each in site.listed("/ai/collections/tickets/records"))
        evidence.mails.update(str(message["Subject"]) for message in smtp.messages)
    return evidence
