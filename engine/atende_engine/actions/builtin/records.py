"""Actions that find and change leads, tickets and other records."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.types import Json, Key
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.records.view import equal_to

MAX_LISTED = 100

Protocol = Annotated[Key, Field(description="The protocol number, as the person wrote it.")]


class _TakesNumbers(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class FindLead(_TakesNumbers):
    contact: Key = Field(description="A phone, an e-mail address or a legal id, as the person wrote it.")


class LeadFound(Result):
    lead: Json | None
    candidates: list[Json] = Field(description="The first few leads that share the contact, when no one lead has it.")


@action("findLeadByContact", effect=Effect.READ, end_user=True)
async def find_lead_by_contact(params: FindLead, run: RunContext) -> LeadFound:
    """Find a person's record by their phone, e-mail or CPF."""
    leads = [lead.flat for lead in await run.records.leads_with(params.contact)]
    return LeadFound(lead=leads[0], candidates=[]) if len(leads) == 1 else LeadFound(lead=None, candidates=leads)


class FindTicket(_TakesNumbers):
    protocol: Protocol


class TicketFound(Result):
    ticket: Json | None


@action("findTicketByProtocol", effect=Effect.READ, end_user=True)
async def find_ticket_by_protocol(params: FindTicket, run: RunContext) -> TicketFound:
    """Find a ticket by its protocol number."""
    ticket = await run.records.ticket(params.protocol)
    return TicketFound(ticket=ticket.flat if ticket else None)


class TicketChange(_TakesNumbers):
    protocol: Protocol
    fields: Json = Field(description="The fields to set. From an end user or a model, `notes` adds to the notes.")


class TicketChanged(Result):
    ticket: Json


@action("updateTicket", effect=Effect.WRITE, end_user=True)
async def update_ticket(params: TicketChange, run: RunContext) -> TicketChanged:
    """Change a ticket's fields, or add to its notes."""
    if not (ticket := await run.records.ticket(params.protocol)):
        raise NotFound("no ticket has that protocol")
    return TicketChanged(ticket=(await run.records.update(TICKETS, ticket.id, params.fields)).flat)


class Crud(_TakesNumbers):
    operation: Annotated[
        Literal["create", "read", "update", "delete", "list"],
        BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word),
    ]
    collection: Key = Field(description="`leads`, `tickets`, or the name of another collection.")
    record_id: str | None = Field(
        default=None, description="The record to read, update or delete. An end user's own lead needs none."
    )
    data: Json | None = Field(
        default=None,
        description="The fields to set, or that listed records must equal. The operator may add `lead_id`, the owner.",
    )


class CrudDone(Result):
    record: Json | None = None
    records: list[Json] | None = None
    truncated: bool = Field(default=False, description=f"Whether a list was cut at {MAX_LISTED} records.")


@action("formFlowCrud", effect=Effect.WRITE, end_user=True)
async def form_flow_crud(params: Crud, run: RunContext) -> CrudDone:
    """Create, read, update, delete or list records: leads, tickets, forms."""
    records, id, data = run.records, params.record_id, params.data or {}
    name = (await records.collection(params.collection)).name
    match params.operation:
        case "list":
            found = await equal_to(records, name, data, MAX_LISTED + 1)
            return CrudDone(records=[each.flat for each in found[:MAX_LISTED]], truncated=len(found) > MAX_LISTED)
        case "create":
            return CrudDone(record=(await records.create(name, data)).flat)
        case "update":
            return CrudDone(record=(await records.update(name, id, data)).flat)
        case "read" if id:
            return CrudDone(record=(await records.get(name, id)).flat)
        case "read" if records.is_end_user and name == LEADS:
            lead = await records.own_lead()
            return CrudDone(record=lead.flat if lead else None)
        case "delete" if id or records.is_end_user:
            return CrudDone(record=(await records.delete(name, id or "")).flat)
    raise Invalid("recordId: required; list the records to find it")


class CatalogueSearch(Params):
    query: Key = Field(description="What to look for, in the asker's words.")


class CollectionFound(Result):
    name: str
    description: str
    fields: list[str]


class CatalogueFound(Result):
    collections: list[CollectionFound]
    records: list[Json] = Field(description="The best matches first, each with the name of its `collection`.")
    truncated: bool


@action("searchFormCatalogs", effect=Effect.READ, end_user=True)
async def search_form_catalogs(params: CatalogueSearch, run: RunContext) -> CatalogueFound:
    """Search the catalogues for products and prices, or find a form."""
    found = await run.search_catalogues(params.query)
    return CatalogueFound(
        collections=[
            CollectionFound(name=each.name, description=each.description, fields=[*(each.readable | each.writable)])
            for each in found.collections
        ],
        records=[{"collection": record.collection, **record.flat} for record in found.records],
        truncated=found.truncated,
    )
