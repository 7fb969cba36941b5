"""A customer with data for every feature, all of it in step with one size."""

from base64 import b64encode
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from atende_engine.core.types import Json
from benchmarks.records import phone
from benchmarks.workload import turn
from tests.e2e.harness import Server, eventually
from tests.standins.providers import Raw
from tests.standins.web import Site

OWNER = {"ref": "ana", "phone": phone(0)}
TOMORROW = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

_TEXT = {"type": "string"}
_COLLECTIONS = [
    {"name": "produtos", "end_user_access": "public", "schema": {"properties": {"nome": _TEXT}}},
    {
        "name": "visitas",
        "end_user_access": "own",
        "schema": {"properties": {"inicio": {"type": "string", "format": "date-time"}}},
        "booking": {"start": "inicio", "minutes": 30},
    },
]
_TAGS = {"meus": "SELECT subject FROM tickets", "produto": "SELECT nome FROM produtos WHERE nome = 'Mesa 0'"}


def slot(number: int) -> str:
    return (TOMORROW + timedelta(minutes=30 * number)).isoformat()


def spreadsheet(heading: str, rows: Iterable[str]) -> Json:
    return {"filename": "dados.csv", "content": b64encode("\n".join([heading, *rows]).encode()).decode()}


class Business:
    """`size` tickets, a tenth as many bookings, and a hundredth as many products and conversations."""

    def __init__(self, server: Server, site: Site, size: int) -> None:
        self.size, self.few = size, max(size // 100, 1)
        hours = {day: ["00:00-24:00"] for day in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")}
        tenant = server.new_customer(time_zone="UTC", hours=hours)
        self.http, self.token = tenant.http, tenant.token
        self._add_records()
        self._add_conversations()
        self.attachment = self._add_attachment(site)
        eventually(lambda: not self._get("/ai/collections/produtos")["indexing"], seconds=300)

    def _add_records(self) -> None:
        for collection in _COLLECTIONS:
            self._post("/ai/collections", collection)
        files = {
            "produtos": spreadsheet("nome", (f"Mesa {n}" for n in range(self.few))),
            "tickets": spreadsheet("protocol,subject", (f"P{n},Segunda via {n}" for n in range(self.size))),
            "visitas": spreadsheet("inicio", (slot(-n - 100) for n in range(self.size // 10))),
        }
        for name, file in files.items():
            self._post(f"/ai/collections/{name}/import", file)
        lead = self._post("/ai/collections/leads/records", {"data": {"phone": OWNER["phone"]}})
        self.write_ticket({"lead_id": lead["id"], "data": {"subject": "Boleto", "protocol": "ANA1"}})
        for name, sql in _TAGS.items():
            self._post("/ai/smart-tags", {"name": name, "description": name, "sql": sql, "end_user": True})
        for n in range(min(self.few, 100)):
            rule = {"collection": "tickets", "when": f'after.subject == "{n}"', "then": "refuse", "message": "Não."}
            self._post("/ai/rules", rule | {"name": f"regra-{n}"})

    def write_ticket(self, record: Json) -> None:
        self._post("/ai/collections/tickets/records", record)

    def _add_conversations(self) -> None:
        self._post("/ai/channels", {"id": "site", "name": "Site", "kind": "web"})
        self._post("/ai/agents", {"id": "ana", "config": {"name": "Ana", "channel_account_id": "site"}})
        self._post("/ai/agents/ana/publish", {"expected_revision": "1"})
        self._post("/ai/agents/ana/operation", {"expected_revision": "1", "active": True, "mode": "automatic"})
        for n in range(self.few):
            self._post("/turns/site", turn(n))

    def _add_attachment(self, site: Site) -> str:
        site.script(Raw(200, Random(0).randbytes(min(100 * self.size, 15 * 2**20))))
        part = {"type": "media", "url": site.url, "mediaType": "application/zip", "filename": "a.zip"}
        self._post("/turns/site", turn(-1) | {"input": {"parts": [part]}})
        [conversation] = self._get("/ai/conversations?key=-1")["data"]
        url: str = self._get(f"/ai/conversations/{conversation['id']}")["messages"][0]["parts"][0]["url"]
        return url.rpartition("/")[2]

    def _get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()

    def _post(self, path: str, body: Json) -> Any:
        if not (response := self.http.post(path, json=body)).is_success:
            raise RuntimeError(f"{path}: {response.text}")
        return response.json()
