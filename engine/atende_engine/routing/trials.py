"""A router's tests. A request key costs one model call, on any replica."""

import asyncio
from hashlib import sha256
from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from atende_engine.agents.agents import Agents
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict
from atende_engine.core.types import Id, NotBlank
from atende_engine.routing.config import MAX_TEXT
from atende_engine.routing.decider import Decider
from atende_engine.routing.decision import Outcome, RoutingState, Verdict
from atende_engine.routing.routers import Router, Routers
from atende_engine.storage.database import Database, sql
from atende_engine.storage.leases import Leases
from atende_engine.tenancy.usage import BudgetExceeded

_SECONDS = 90


class NewTrial(BaseModel):
    text: Annotated[str, Field(max_length=MAX_TEXT), NotBlank]
    request_key: UUID
    sticky_agent_id: Id | None = None
    sticky_intent: str | None = Field(default=None, max_length=80)
    include_local: bool = False


class TrialTokens(BaseModel):
    input_tokens: int
    output_tokens: int


class Trial(BaseModel):
    id: str
    router_id: str
    revision: str
    status: Literal["completed"] = "completed"
    agent_id: str | None
    intent_name: str | None
    confidence: float | None
    outcome: Outcome
    error_code: str | None
    usage: TrialTokens | None
    measurement_status: Literal["measured", "unmeasured"]
    created_at: str
    decided_by: str | None
    local: Verdict | None


class Trials:
    def __init__(
        self, db: Database, clock: Clock, leases: Leases, routers: Routers, agents: Agents, decider: Decider
    ) -> None:
        self._db = db
        self._clock = clock
        self._leases = leases
        self._routers = routers
        self._agents = agents
        self._decider = decider

    async def run(self, customer_id: str, router_id: str, new: NewTrial) -> Trial:
        router = await self._routers.get(customer_id, router_id)
        if new.sticky_agent_id:
            await self._agents.get(customer_id, new.sticky_agent_id)
        key, request_hash = (router.id, str(new.request_key)), sha256(new.model_dump_json().encode()).hexdigest()
        async with self._leases.queue_for(customer_id, f"test {' '.join(key)}") as fence:
            for row in await self._db.fetch("SELECT * FROM router_tests WHERE router_id = ? AND request_key = ?", *key):
                if row["request_hash"] != request_hash:
                    raise Conflict("request_key: was used for another test", code="request_key_reused")
                return Trial.model_validate_json(row["body"])
            trial = await self._make(str(uuid4()), router, new)
            insert = sql(
                "INSERT INTO router_tests (id, router_id, request_key, request_hash, created_at, body)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                *(trial.id, *key, request_hash, trial.created_at, trial.model_dump_json()),
            )
            await self._db.commit(customer_id, *fence(), insert)
            return trial

    async def _make(self, id: str, router: Router, new: NewTrial) -> Trial:
        state = RoutingState(new.sticky_agent_id, new.sticky_intent)
        decision, local = await asyncio.gather(
            self._decider.decide(router, new.text, state=state, active_only=False, seconds=_SECONDS),
            self._local(router, new),
        )
        if decision.error_code == BudgetExceeded.code:
            raise BudgetExceeded
        usage = decision.usage
        return Trial(
            id=id,
            router_id=router.id,
            revision=router.revision,
            agent_id=decision.agent_id,
            intent_name=decision.intent_name,
            confidence=decision.confidence,
            outcome=decision.outcome,
            error_code=decision.error_code,
            usage=TrialTokens(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens) if usage else None,
            measurement_status="measured" if usage else "unmeasured",
            created_at=timestamp(self._clock()),
            decided_by=decision.decided_by,
            local=local,
        )

    async def _local(self, router: Router, new: NewTrial) -> Verdict | None:
        return await self._decider.ask_local(router.config, new.text, _SECONDS) if new.include_local else None
