"""The turn contract: a lenient request and a strict reply, in camelCase on the wire."""

import json
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from atende_engine.channels.lengths import shortened, units, well_formed
from atende_engine.core.types import CamelModel, Json, Key, NotBlank

MIN_DEADLINE_MS = 1000
MAX_SIGNALS = 5
MAX_OUTPUTS = 20
MAX_TEXT = 4096
MAX_BODY = 1024
MAX_TITLE = 80
MAX_LABEL = 24
MAX_CHOICES = 10
MAX_CARD_ACTIONS = 3
MAX_NOTE = 500

FROM_THE_WIRE = "from the wire"
"""The validation context in which an optional field may be left out, and may not be null."""

_BUTTON = re.compile("button|choice|list_?reply|quick_?reply|postback|interactive", re.IGNORECASE)
# The label first: the id of a button under an older question would pick an option of the newest.
_BUTTON_FIELDS = ("label", "title", "text", "choiceId", "id", "payload")

Identifier = Annotated[str, Field(max_length=128), NotBlank]


class Lenient(CamelModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class TurnConversation(Lenient):
    key: Key
    channel: Literal["whatsapp", "facebook", "instagram", "web", "email", "sms", "other"]
    locale: str | None = Field(default=None, max_length=35)


class TurnUser(Lenient):
    ref: Key
    phone: Key | None = None
    name: Key | None = None
    email: Key | None = None
    legal_id: Key | None = None

    @field_validator("phone", "name", "email", "legal_id", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: object) -> object:
        return None if isinstance(value, str) and not value.strip() else value


class InputPart(CamelModel):
    """Of any type, with whatever fields that type has."""

    model_config = ConfigDict(extra="allow")

    type: Identifier

    @model_validator(mode="after")
    def _text_is_a_string(self) -> Self:
        if self.type == "text" and not isinstance(getattr(self, "text", ""), str):
            raise ValueError("text must be a string")
        return self


class TurnInput(Lenient):
    parts: list[InputPart] = Field(min_length=1, max_length=10)
    inbound: Json | None = None


class TurnContext(Lenient):
    variables: Json = Field(default_factory=dict)


class Trace(Lenient):
    execution_id: Key
    workflow_id: str | None = Field(default=None, max_length=256)
    node_id: str | None = Field(default=None, max_length=256)


class TurnRequest(Lenient):
    turn_id: Identifier
    input_id: Identifier
    conversation: TurnConversation
    user: TurnUser
    input: TurnInput
    context: TurnContext = Field(default_factory=TurnContext)
    deadline_ms: int = Field(ge=MIN_DEADLINE_MS, le=120_000)
    trace: Trace
    interaction: Literal["single_task", "multi_turn"]

    @cached_property
    def text(self) -> str:
        """What was typed, or else the button that was pressed, or else a caption."""
        parts = [dict(part) for part in self.input.parts]
        typed = "\n".join(part.get("text", "") for part in parts if part["type"] == "text")
        return well_formed(typed.strip() or next(_untyped([*parts, self.input.inbound or {}]), ""))


def _untyped(sources: list[Json]) -> Iterator[str]:
    """The contract does not shape these, so they are looked for at any depth."""
    objects = [("", source) for source in sources]
    for _, fields in objects:
        objects += [(name, value) for name, value in fields.items() if isinstance(value, dict)]
    buttons = [
        fields
        for name, fields in reversed(objects)
        if "choiceId" in fields or _BUTTON.search(f"{name} {fields.get('type')} {fields.get('kind')}")
    ]
    said = [button.get(name) for button in buttons for name in _BUTTON_FIELDS]
    said += [fields.get("caption") for _, fields in objects]
    return (text.strip() for text in said if isinstance(text, str) and text.strip())


def _up_to(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if units(text) > limit:
            raise ValueError(f"must have at most {limit} characters")
        return text

    return AfterValidator(check)


def _https(url: str) -> str:
    if not re.fullmatch(r"https://[^\s/?#]\S*", url, re.IGNORECASE):
        raise ValueError("must be an https URL")
    return url


def _finite(data: Json) -> Json:
    try:
        json.dumps(data, allow_nan=False)
    except ValueError:
        raise ValueError("must hold only finite numbers") from None
    return data


Filled = Annotated[str, Field(min_length=1)]
Body = Annotated[str, _up_to(MAX_BODY)]
Note = Annotated[str, _up_to(MAX_NOTE)]
Url = Annotated[str, AfterValidator(_https)]
Data = Annotated[Json, AfterValidator(_finite)]


class Strict(CamelModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _is_not_null(cls, value: object, info: ValidationInfo) -> object:
        if value is None and info.context == FROM_THE_WIRE:
            raise ValueError("must not be null")
        return value

    def wire(self) -> Json:
        """With no empty or null optional field. Free-form data goes as it is."""
        return {
            field.alias or name: _wired(value)
            for name, field in type(self).model_fields.items()
            if (value := getattr(self, name)) not in (None, "", [], {}) or field.is_required()
        }


def _wired(value: object) -> object:
    if isinstance(value, list):
        return [_wired(item) for item in value]
    return value.wire() if isinstance(value, Strict) else value


class TextPart(Strict):
    type: Literal["text"] = "text"
    text: Annotated[Filled, _up_to(MAX_TEXT)]


class Choice(Strict):
    id: Filled
    label: Annotated[Filled, _up_to(MAX_LABEL)]


class ChoicesPart(Strict):
    type: Literal["choices"] = "choices"
    text: Body | None = None
    choices: list[Choice] = Field(min_length=1, max_length=MAX_CHOICES)


class CardAction(Strict):
    label: Filled
    url: Url | None = None
    choice_id: Filled | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.url is None) == (self.choice_id is None):
            raise ValueError("must have either url or choiceId")
        return self


class CardPart(Strict):
    type: Literal["card"] = "card"
    title: Annotated[Filled, _up_to(MAX_TITLE)]
    body: Body | None = None
    image_url: Url | None = None
    actions: list[CardAction] = Field(default_factory=list, max_length=MAX_CARD_ACTIONS)


class MediaPart(Strict):
    type: Literal["media"] = "media"
    url: Url
    media_type: Filled
    caption: str | None = None


class DataPart(Strict):
    type: Literal["data"] = "data"
    data: Data


class HandoffRequested(Strict):
    type: Literal["handoff_requested"] = "handoff_requested"
    reason: Note | None = None
    queue: str | None = None


class ConversationEnded(Strict):
    type: Literal["conversation_ended"] = "conversation_ended"


class VariablesSet(Strict):
    type: Literal["variables_set"] = "variables_set"
    variables: Annotated[Json, Field(min_length=1, max_length=30), AfterValidator(_finite)]


class ActionRequired(Strict):
    type: Literal["action_required"] = "action_required"
    action_id: Filled
    name: Filled
    arguments: Data | None = None


class ActionSelected(Strict):
    type: Literal["action_selected"] = "action_selected"
    name: Filled
    data: Data | None = None


Part = Annotated[TextPart | ChoicesPart | CardPart | MediaPart | DataPart, Field(discriminator="type")]
Signal = Annotated[
    HandoffRequested | ConversationEnded | VariablesSet | ActionRequired | ActionSelected, Field(discriminator="type")
]


class ReplyProvider(Strict):
    kind: str | None = None


class Timing(Strict):
    latency_ms: float | None = Field(default=None, ge=0)


class ReplyUsage(Strict):
    input_tokens: int = Field(ge=0, lt=2**31)
    output_tokens: int = Field(ge=0, lt=2**31)
    reported_by: Literal["provider"]


class TurnError(Strict):
    code: Filled
    retryable: bool
    message: Note | None = None


class TurnReply(Strict):
    status: Literal["completed", "action_required", "failed", "timed_out", "blocked"]
    outputs: list[Part] = Field(max_length=MAX_OUTPUTS)
    signals: list[Signal] = Field(default_factory=list, max_length=MAX_SIGNALS)
    turn_id: str | None = None
    provider: ReplyProvider | None = None
    timing: Timing | None = None
    usage: ReplyUsage | None = None
    error: TurnError | None = None

    @model_validator(mode="after")
    def _fits_its_status(self) -> Self:
        signals = [signal.type for signal in self.signals]
        if broken := list(broken_rules(self.status, bool(self.outputs), bool(self.error), signals)):
            raise ValueError("; ".join(broken))
        return self


def broken_rules(status: object, has_outputs: bool, has_error: bool, signals: Collection[object]) -> Iterator[str]:
    """What a status demands of the other fields, and does not get."""
    if status in ("failed", "timed_out") and not has_error:
        yield f"missing error, which status {status} requires"
    if status in ("completed", "action_required", "blocked") and has_error:
        yield f"error is not allowed with status {status}"
    if status in ("failed", "timed_out", "blocked") and has_outputs:
        yield f"outputs must be empty with status {status}"
    if status == "action_required" and "action_required" not in signals:
        yield "signals must have an action_required signal with status action_required"


def failure(code: str, message: str, *, retryable: bool) -> TurnReply:
    error = TurnError(code=code, retryable=retryable, message=shortened(message, MAX_NOTE))
    return TurnReply(status="timed_out" if code == "timeout" else "failed", outputs=[], error=error)
