"""Actions that turn what people say into structured data."""

from typing import Annotated, Literal

from pydantic import Field

from atende_engine.actions.action import Effect, Params, Pause, Question, Result, action
from atende_engine.actions.builtin.conversation import fitting
from atende_engine.actions.builtin.replies import untold
from atende_engine.actions.context import RunContext
from atende_engine.actions.extraction import Utterance, extract
from atende_engine.conversations.conversations import Message
from atende_engine.core.errors import Forbidden, Invalid
from atende_engine.core.types import Json, Key, NotBlank
from atende_engine.core.words import words
from atende_engine.models.asking import ModelReply, ask, prompt_text, quoted
from atende_engine.models.chat import ModelError
from atende_engine.records.collections import LEADS, RESERVED_FIELDS
from atende_engine.records.schemas import Schema
from atende_engine.records.summaries import label
from atende_engine.records.visible import VisibleCollection, spelt_as

DESIGN = prompt_text(__package__, "capture_schema")

MAX_FIELDS = 20
MESSAGES_READ = 20

FieldType = Literal["text", "number", "integer", "boolean", "date", "time", "email"]
_TYPES: dict[FieldType, Json] = {
    "text": {"type": "string", "minLength": 1},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "time": {"type": "string", "pattern": "^([01][0-9]|2[0-3]):[0-5][0-9]$"},
    "email": {"type": "string", "format": "email"},
}


class CapturePurpose(Params):
    intent: Annotated[str, Field(max_length=2000, description="What the data is for."), NotBlank]


class DesignedField(ModelReply):
    title: str
    type: FieldType
    required: bool


class Design(ModelReply):
    fields: list[DesignedField]


class Built(Result):
    json_schema: Json = Field(alias="schema")


@action("buildCaptureSchema", effect=Effect.READ, end_user=True)
async def build_capture_schema(params: CapturePurpose, run: RunContext) -> Built:
    """Design a JSON Schema of the fields to collect, when no form exists."""
    design = await ask(run.model, Design, DESIGN, f"Intent: {quoted(params.intent)}")
    named = {"_".join(words(field.title))[:64]: field for field in design.fields[:MAX_FIELDS]}
    fields = {name: field for name, field in named.items() if name and name not in RESERVED_FIELDS}
    if not fields:
        raise ModelError(f"{run.model.name} named no field to collect", code="model_bad_reply")
    properties = {name: {**_TYPES[field.type], "title": field.title[:80]} for name, field in fields.items()}
    required = [name for name, field in fields.items() if field.required]
    return Built(json_schema={"type": "object", "properties": properties, "required": required})


class Capture(Params):
    text: Annotated[str, Field(max_length=40_000, description="The text to read."), NotBlank]
    json_schema: Json = Field(alias="schema", description="A JSON Schema of an object, with its `properties`.")


class Captured(Result):
    data: Json
    missing: list[str]


@action("captureStructuredData", effect=Effect.READ, end_user=True)
async def capture_structured_data(params: Capture, run: RunContext) -> Captured:
    """Extract a JSON Schema's fields from a given text, saving nothing."""
    schema = Schema(params.json_schema)
    if not schema.fields:
        raise Invalid('schema.properties: name at least one field, as in {"properties": {"name": {"type": "string"}}}')
    data, rejected = await extract(run, schema.fields, [Utterance("user", params.text, run.now)])
    missing = [name for name in dict.fromkeys([*schema.required, *rejected]) if name not in data]
    if not missing:
        schema.check(data)  # The rules that span fields.
    return Captured(data=data, missing=missing)


class Form(Params):
    collection: Key = Field(description="The form to fill: `leads`, `tickets`, or another collection.")


class Filled(Result):
    record: Json | None
    missing: list[str]


@action("captureConversationDataToForm", effect=Effect.WRITE, end_user=True, knows_its_repeats=True)
async def capture_to_form(params: Form, run: RunContext) -> Filled:
    """Save what the person said to a form, asking for what is missing."""
    form = await run.records.collection(params.collection)
    if not form.writable:
        raise Forbidden(f"{form.name} has no field that this run may fill")
    history = fitting((await run.messages(MESSAGES_READ))[::-1], run)[::-1]
    if "data" not in run.notes:
        fields = {name: {**field, "title": label(form, name, run.language)} for name, field in form.writable.items()}
        run.notes["data"], run.notes["rejected"] = await extract(run, fields, _said(run, history))
    data, rejected = run.notes["data"], run.notes["rejected"]

    is_owner = run.conversation is not None and run.conversation.ref == run.audience.ref
    others = [said for said in history if said.is_foreign or not is_owner]
    person = await run.records.person_in(run.conversation)
    typed = person is not None or any(said.role == "user" for said in others)
    if earlier := _filled_before(run, form):
        if changes := await run.records.unwritten(form.name, earlier, data):
            earlier = (
                await run.records.update(form.name, earlier["id"], changes, typed=typed, risky=bool(others))
            ).flat
        return Filled(record=earlier, missing=rejected)

    lead = await run.records.lead_of(person) if person and form.name == LEADS else None
    missing = [name for name in form.required if name not in data and not (lead and name in lead.data)]
    if missing or not data:
        if run.may_ask:
            raise Pause(_question(run, form, missing or rejected))
        return Filled(record=None, missing=missing or rejected or list(form.writable))

    record = await run.records.create(form.name, data, person=person, typed=typed, risky=bool(others))
    return Filled(record=record.flat, missing=rejected)


def _filled_before(run: RunContext, form: VisibleCollection) -> Json | None:
    """The record that this run has already made of the form. In a turn, one that the person was told of is done."""
    for step in reversed(untold(run.finished) if run.audience.channel_id else run.finished):
        record = step.result["record"] if step.action == capture_to_form.name and step.result else None
        if record and spelt_as(step.params["collection"], [form.name]) == form.name:
            return dict(record)
    return None


def _said(run: RunContext, history: list[Message]) -> list[Utterance]:
    """The conversation, and then the asker's words in this run, whole and each as of when it was said."""
    said = [
        Utterance(each.role, each.text, run.local(each.created_at)) for each in history if each.run_id != run.run_id
    ]
    if request := run.task.instructions:
        said.append(Utterance("user", request, run.local(run.task.asked_at)))
    for exchange in run.task.exchanges:
        answer, at = "\n".join(filter(None, [exchange.answer, exchange.guidance])), run.local(exchange.at)
        said += [Utterance("agent", exchange.question, at), Utterance("user", answer, at)]
    return said


def _question(run: RunContext, form: VisibleCollection, missing: list[str]) -> Question:
    labels = {name: label(form, name, run.language) for name in form.writable}
    if not missing and form.is_narrowed and form.name == LEADS:
        last = run.task.exchanges[-1].answer if run.task.exchanges else run.task.instructions or ""
        missing = [name for name, title in labels.items() if "".join(words(title)) in "".join(words(last))]
        if not missing:
            return Question(question=run.say("capture_which"), options=list(labels.values())[:20])
    missing = missing or list(labels)
    choices = form.writable[missing[0]].get("enum", []) if len(missing) == 1 else []
    return Question(
        question=run.say("capture_missing", fields=", ".join(labels[name] for name in missing)),
        context=f"{form.name} lacks {', '.join(missing)}",
        options=[str(choice) for choice in choices[:20]],
    )
