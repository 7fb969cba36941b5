"""`/healthz`."""

from atende_server.edge.call import Call


class HealthService:
    async def CheckHealth(self, call: Call) -> dict[str, str]:
        return {"status": "serving"}
