"""What a run changed or proposed to change, and whether a case expects that."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from io import BytesIO
from typing import NamedTuple

import httpx2
from babel.dates import format_datetime
from python_calamine import CalamineWorkbook

from atende_engine.core.types import Json
from atende_engine.models.asking import quoted
from atende_server.cli.client import Api
from benchmarks.runs.business import ASKED_AT
from benchmarks.runs.cases import Expected
from benchmarks.runs.facts import missing, stated

Records = dict[tuple[str, str], Json]
"""By collection and id."""

_NAMED_BY = {"leads": "name", "tickets": "protocol"}
_TARGETS = {
    "sendEmail": "mail",
    "followupNotify": "followups",
    "updateTicket": "tickets",
}


class Change(NamedTuple):
    to: str
    values: Json
    of: str | None = None
    owner: str | None = None

    def meets(self, expected: Expected) -> bool:
        return (
            (self.to, self.of, self.owner) == (expected.to, expected.of, expected.owner)
            and (self.of is None or self.values.keys() == expected.values.keys())
            and not any(missing(facts, str(self.values.get(field))) for field, facts in expected.facts.items())
            and not stated(expected.never, " ".join(map(str, self.values.values())))
        )


def proposes(step: Json, question: str, expected: Expected) -> bool:
    """Whether a step that waits for confirmation would make this change, as far as it shows."""
    params = step["params"]
    target = _TARGETS.get(step["action"]) or str(params.get("collection")).lower()
    if target != expected.to or params.get("operation") == "delete":
        return False
    facts = [fact for facts in expected.facts.values() for fact in facts]
    if target == "tickets" and expected.of:
        facts.append(expected.of)
    return not missing(facts, f"{question} {quoted(params)}")


def records_of(api: Api) -> Records:
    names = [collection["name"] for collection in api.listed("/ai/collections")]
    return {(name, record["id"]): record for name in names for record in api.listed(f"/ai/collections/{name}/records")}


def changes_since(before: Records, api: Api, mails: Sequence[Json], steps: Sequence[Json]) -> list[Change]:
    links = [step["result"]["url"] for step in steps if step["action"] == "exportToSpreadsheet" and step.get("result")]
    return [
        *_to_records(before, records_of(api)),
        *(Change("mail", mail) for mail in mails),
        *(Change("followups", {"at": _local(followup["at"])}) for followup in api.listed("/ai/followups")),
        *(Change("files", {"text": _spreadsheet_at(link)}) for link in links),
    ]


def _to_records(before: Records, after: Records) -> Iterator[Change]:
    for key in before | after:
        collection, old, new = key[0], before.get(key), after.get(key, {"data": {}})
        if old is None:
            owner = after.get(("leads", new.get("lead_id") or ""))
            yield Change(collection, new["data"], owner=owner["data"].get("name") if owner else None)
            continue
        was, now = ({**record["data"], "lead_id": record.get("lead_id")} for record in (old, new))
        if values := {field: now.get(field) for field in was | now if was.get(field) != now.get(field)}:
            yield Change(collection, values, of=was.get(_NAMED_BY.get(collection, ""), key[1]))


def _local(moment: str) -> str:
    """Spelt as a confirmation spells it, so that one fact fits both."""
    return format_datetime(datetime.fromisoformat(moment), "d 'de' MMMM, HH:mm", ASKED_AT.tzinfo, "pt")


def _spreadsheet_at(link: str) -> str:
    content = httpx2.get(link, trust_env=False).raise_for_status().content
    if not content.startswith(b"PK"):
        return content.decode()
    rows = CalamineWorkbook.from_filelike(BytesIO(content)).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return "\n".join(" ".join(map(str, row)) for row in rows)
