"""For each feature, the call that is timed. Each is given a business, and a number that it has not had before."""

from collections.abc import Callable
from typing import NamedTuple

from atende_engine.core.types import Json
from benchmarks.features.business import OWNER, TOMORROW, Business, slot, spreadsheet
from benchmarks.workload import MESSAGE, turn


class Call(NamedTuple):
    rpc: str
    route: str
    """The HTTP method and path. A `{name}` in it is one of the fields."""
    fields: Json
    expected: str = ""
    """What a right reply holds."""


def run(action: str, params: Json, expected: str, **request: object) -> Call:
    plan = {"steps": [{"action": action, "params": params}]}
    return Call("EngineService.RunWithAgents", "POST /runWithAgents", {"plan": plan, **request}, expected)


def crud(operation: str, collection: str, expected: str, **data: object) -> Call:
    return run("formFlowCrud", {"operation": operation, "collection": collection, "data": data}, expected)


def filtered_list(business: Business, n: int) -> Call:
    number = (business.size - n) % business.size
    return crud("list", "tickets", f"Segunda via {number}", subject=f"SEGUNDA VIA {number}")


def sql_after_a_write(business: Business, n: int) -> Call:
    business.write_ticket({"data": {"subject": f"Novo {n}", "protocol": f"N{n}"}})
    return run("queryDatabase", {"sql": f"SELECT subject FROM tickets WHERE protocol = 'N{n}'"}, f"Novo {n}")


def free_slots(_: Business, __: int) -> Call:
    day = TOMORROW.date().isoformat()
    return run("findFreeSlots", {"collection": "visitas", "from": day}, f"{day}T20:00")


def importing(business: Business, n: int) -> Call:
    file = spreadsheet("name,email", (f"Bia {row},bia.{n}.{row}@example.com" for row in range(business.few)))
    route = "POST /ai/collections/{name}/import"
    return Call("SpreadsheetService.ImportSpreadsheet", route, file | {"name": "leads", "filename": f"{n}.csv"})


def uploading(business: Business, n: int) -> Call:
    file = spreadsheet(
        "# Entregas", (f"\nA região {n}-{row} recebe em {row % 9 + 1} dias." for row in range(business.few))
    )
    fields = file | {"filename": "entregas.md", "title": f"Entregas {n}", "visibility": "public"}
    return Call("DocumentService.CreateDocument", "POST /ai/documents", fields)


FEATURES: dict[str, Callable[[Business, int], Call]] = {
    "A filtered `list`": filtered_list,
    "An end user's smart tag, on their tickets": lambda *_: run(
        "querySmartTags", {"tag": "meus"}, "Boleto", onBehalfOf=OWNER
    ),
    "An end user's smart tag, on the products": lambda *_: run(
        "querySmartTags", {"tag": "produto"}, "Mesa 0", onBehalfOf=OWNER
    ),
    "SQL after one write": sql_after_a_write,
    "A write under rules": lambda _, n: crud("create", "tickets", f"Troca {n}", subject=f"Troca {n}"),
    "A booking": lambda _, n: crud("create", "visitas", slot(n)[:16], inicio=slot(n)),
    "`findFreeSlots`": free_slots,
    "A catalogue search": lambda *_: run("searchFormCatalogs", {"query": "mesas"}, "Mesa "),
    "A turn": lambda *_: Call(
        "TurnService.TakeTurn", "POST /turns/{channel_id}", turn(0) | {"channel_id": "site"}, MESSAGE
    ),
    "Conversation search": lambda *_: Call(
        "ConversationService.ListConversations", "GET /ai/conversations", {"q": "fontes", "page_size": 1}, "usr_"
    ),
    "Insights": lambda *_: Call("InsightService.GetInsights", "GET /ai/insights", {}, "UTC"),
    "An attachment's download": lambda business, _: Call(
        "ConversationService.DownloadAttachment", "GET /ai/attachments/{id}", {"id": business.attachment}
    ),
    "An import": importing,
    # Last, since the server goes on to embed the documents.
    "A document's upload": uploading,
}
