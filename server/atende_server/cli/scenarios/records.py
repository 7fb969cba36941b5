"""A scenario's records: giving them at its start, and finding them at its end."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from atende_engine.core.errors import AtendeError, Unavailable
from atende_engine.core.types import Json
from atende_engine.models.asking import quoted
from atende_engine.records.collections import LEADS
from atende_engine.records.contacts import contacts_in
from atende_engine.records.records import ManagedRecord, NewRecord, RecordChange, RecordFilter
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import EndUser
from atende_server.cli.scenarios.scenario import USER, ExpectedRecords, GivenRecord, ScenarioFile
from atende_server.cli.scenarios.stage import Copy


async def all_records(business: Copy, *collections: str) -> list[ManagedRecord]:
    """Of these collections, or else of all."""
    records, found = business.engine.data.records, []
    for name in collections or await records.collections.all(business.customer):
        token = None
        while token != "":
            page = await records.page(business.customer, name, Paging(page_token=token or ""), RecordFilter())
            found += page.data
            token = page.next_page_token or ""
    return found


async def leads_by_name(business: Copy, person: EndUser | None) -> dict[str, ManagedRecord]:
    """As a scenario's `lead` names them."""
    leads = await all_records(business, LEADS)
    own = [each._asdict() for each in contacts_in(dict(person or {}), business.customer.locale)]
    theirs = next((lead for lead in leads if any(contact in lead.vouched_contacts for contact in own)), None)
    return {lead.external_id: lead for lead in leads if lead.external_id} | ({USER: theirs} if theirs else {})


async def give_records(business: Copy, file: ScenarioFile, person: EndUser | None) -> None:
    for index, record in enumerate(file.scenario.records):
        try:
            await _give(business, record, person)
        except Unavailable:
            raise
        except AtendeError as error:
            raise file.source.refusal(("records", index), error.message) from None
    await business.until_indexed()


async def _give(business: Copy, record: GivenRecord, person: EndUser | None) -> None:
    records, customer = business.engine.data.records, business.customer
    new = NewRecord(data=record.data, external_id=record.external_id, lead_external_id=record.lead)
    if record.lead == USER and person:
        own = NewRecord(data=person.model_dump(exclude={"ref"}, exclude_none=True))
        lead = (await leads_by_name(business, person)).get(USER) or await records.create(customer, LEADS, own)
        if record.collection == LEADS:
            change = RecordChange(data=lead.data | record.data, expected_revision=lead.revision)
            await records.replace(customer, LEADS, lead.id, change)
            return
        new = NewRecord(data=record.data, external_id=record.external_id, lead_id=lead.id)
    await records.create(customer, record.collection, new)


def faults_of_records(
    expectations: Sequence[ExpectedRecords], records: Sequence[ManagedRecord], leads: dict[str, str], zone: ZoneInfo
) -> Iterator[str]:
    for expected in expectations:
        there = [record for record in records if record.collection == expected.collection]
        owned = [record for record in there if not expected.lead or record.lead_id == leads.get(expected.lead, "")]
        count = sum(has(record.data, expected.where, zone) for record in owned)
        if count != expected.count and (expected.count is not None or not count):
            wanted = "at least 1" if expected.count is None else expected.count
            whose = f" for {expected.lead}" if expected.lead else ""
            yield (
                f"expected {wanted} of {expected.collection}{whose} with {quoted(expected.where)}, and found {count};"
                f" the last are {quoted([record.data for record in there[-3:]])}"
            )


def has(data: Json, where: Json, zone: ZoneInfo) -> bool:
    return all(_is_same(data.get(field), wanted, zone) for field, wanted in where.items())


def _is_same(value: object, wanted: object, zone: ZoneInfo) -> bool:
    """A number equals its text, and a time equals itself in any time zone."""
    if value == wanted or (None not in (value, wanted) and str(value) == str(wanted)):
        return True
    with suppress(ValueError):
        moments = [datetime.fromisoformat(str(each)) for each in (value, wanted)]
        return len({each if each.tzinfo else each.replace(tzinfo=zone) for each in moments}) == 1
    return False
