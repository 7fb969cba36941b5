"""`/ai/usage`."""

from dataclasses import dataclass
from typing import Any

from atende_engine.tenancy.usage import Period, Spending
from atende_server.edge.call import Call


@dataclass(frozen=True)
class UsageService:
    spending: Spending

    async def GetUsage(self, call: Call) -> dict[str, Any]:
        return await self.spending.report(call.customer, call.read(Period))
