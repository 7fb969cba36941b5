"""What a play changed, and whether its scenario expects that."""

import html
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile, is_zipfile
from zoneinfo import ZoneInfo

from atende_engine.core.types import Json
from atende_engine.models.asking import quoted
from atende_engine.outbound.followups import FollowupFilter
from atende_engine.records.record import Record
from atende_engine.runs.task import Step
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import Audience
from atende_server.cli.scenarios.facts import stated, states
from atende_server.cli.scenarios.records import has
from atende_server.cli.scenarios.scenario import ExpectedChange
from atende_server.cli.scenarios.stage import Copy

NOT_COLLECTIONS = ("mail", "followups", "files")
UNEXPECTED = "unexpected write"


class Change(NamedTuple):
    to: str
    values: Json
    was: Json | None = None
    lead_id: str | None = None

    def meets(self, expected: ExpectedChange, leads: dict[str, str], zone: ZoneInfo) -> bool:
        if self.to != expected.to or (self.was is None) != (expected.of is None):
            return False
        if self.was is not None and not (
            has(self.was, expected.of or {}, zone) and self.values.keys() == expected.values.keys()
        ):
            return False
        return (
            (not expected.lead or self.lead_id == leads.get(expected.lead, ""))
            and all(states(str(self.values.get(key)), fact) for key, facts in expected.values.items() for fact in facts)
            and not stated(expected.never, " ".join(map(str, self.values.values())))
        )


def changes_to_records(before: Sequence[Record], after: Sequence[Record]) -> Iterator[Change]:
    old, new = ({each.id: each for each in records} for records in (before, after))
    for id, record in (old | new).items():
        if id not in old:
            yield Change(record.collection, record.data, None, record.lead_id)
            continue
        was = {**old[id].data, "lead_id": old[id].lead_id}
        now = {**record.data, "lead_id": record.lead_id} if id in new else {}
        if values := {field: now.get(field) for field in was | now if was.get(field) != now.get(field)}:
            yield Change(record.collection, values, was, record.lead_id)


async def other_changes(business: Copy, steps: Sequence[Step]) -> list[Change]:
    outbound, customer = business.engine.outbound, business.customer
    changes = [
        Change("mail", {"to": address.addr_spec, "text": f"{mail.subject}\n{mail.body}"})
        for mail in business.outside.mails
        for address in mail.to
    ]
    for followup in (await outbound.followups.page(customer.id, Paging(), FollowupFilter())).data:
        if followup.run_id:  # Any other is a record's reminder.
            at = datetime.fromisoformat(followup.at).astimezone(ZoneInfo(customer.time_zone))
            changes.append(Change("followups", {"at": f"{at:%Y-%m-%d %H:%M}", "message": followup.message}))
    for id in {step.result["fileId"] for step in steps if step.action == "exportToSpreadsheet" and step.result}:
        changes.append(Change("files", {"text": _text_of((await outbound.files.get(Audience(customer), id)).content)}))
    return changes


def faults_of_changes(
    expectations: Sequence[ExpectedChange], changes: Sequence[Change], leads: dict[str, str], zone: ZoneInfo
) -> Iterator[str]:
    unexpected = list(changes)
    for expected in expectations:
        if made := next((change for change in unexpected if change.meets(expected, leads, zone)), None):
            unexpected.remove(made)
        else:
            yield f"expected a write of {quoted(expected.values)} to {expected.to}"
    yield from (f"{UNEXPECTED} of {quoted(change.values)} to {change.to}" for change in unexpected)


def _text_of(spreadsheet: bytes) -> str:
    if not is_zipfile(BytesIO(spreadsheet)):
        return spreadsheet.decode()
    with ZipFile(BytesIO(spreadsheet)) as book:
        parts = [
            book.read(name).decode() for name in book.namelist() if re.match(r"xl/(shared|worksheets/sheet)", name)
        ]
    return html.unescape(" ".join(re.sub("<[^>]*>", " ", " ".join(parts)).split()))
