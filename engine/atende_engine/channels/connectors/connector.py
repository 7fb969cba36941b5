"""What a messaging platform must do to be a channel's connector. A connector knows nothing of storage."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel, Field, FiniteFloat

from atende_engine.channels.jelou import Part
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.outbound.files import File
from atende_engine.tenancy.audience import EndUser


class WebhookCall(NamedTuple):
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes
    secret: str = ""
    """The query's, from a platform that can neither sign nor add a header."""


class Peer(BaseModel):
    """The person at the other end."""

    key: str
    """Names their conversation within the channel."""
    user: EndUser
    """With a phone only if the platform vouches for it."""
    address: str
    """What the connector needs to write to them."""
    other_refs: list[str] = Field(default_factory=list)
    """The other names that the platform has for them, by which they may have written before."""


class Medium(BaseModel):
    kind: Literal["audio", "image", "video", "document", "sticker"]
    locator: Json
    """What `fetch` needs."""
    media_type: str = ""
    filename: str = ""


class Location(BaseModel):
    latitude: FiniteFloat
    longitude: FiniteFloat
    name: str = ""
    address: str = ""


class UserMessage(BaseModel):
    """One with no content is of a type that the connector does not know."""

    id: str
    peer: Peer
    sent_at: datetime
    text: str = ""
    """What was typed, a caption, or the label of what was tapped."""
    choice_id: str | None = None
    reaction: str | None = None
    """Empty when one is taken back."""
    about: str | None = None
    """The platform's id of the message whose button was tapped, or that was quoted or reacted to."""
    media: list[Medium] = Field(default_factory=list)
    location: Location | None = None
    is_forwarded: bool = False
    is_with_staff: bool | None = None
    """Who had the conversation in the platform's own inbox, if it has one. An `OwnerChanged` may have been lost."""


class StaffMessage(NamedTuple):
    """Somebody at the business wrote from the platform's own app. It may also be an echo of a message of ours."""

    id: str
    peer: Peer
    text: str


class OwnerChanged(NamedTuple):
    """The platform's own inbox gave the conversation to the staff, or back to the agent."""

    key: str
    is_with_staff: bool


class NumberLeft(NamedTuple):
    """Whoever had this peer's number has moved to another, so it may pass to a stranger."""

    peer: Peer


class Receipt(NamedTuple):
    id: str
    status: Literal["sent", "delivered", "read", "failed"]
    our_id: str | None = None
    """Where the platform gives back the id that `send` was given."""
    failure: "NotSent | None" = None


class ConnectionChanged(NamedTuple):
    fault: str | None


Event = UserMessage | StaffMessage | OwnerChanged | NumberLeft | Receipt | ConnectionChanged


class PlatformError(Exception):
    """Its text is safe to store and show: it holds no token and no person's words."""

    def __init__(self, reason: str, *, can_retry: bool = False, is_channel_fault: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.can_retry = can_retry
        self.is_channel_fault = is_channel_fault
        """Whether it concerns the whole channel, as an expired token does."""


class NotSent(PlatformError):
    """The platform surely did not take the message. After any other `PlatformError` from `send`, it may have."""


class WindowClosed(NotSent):
    """The person last wrote too long ago for an ordinary message."""


class Connector(Protocol):
    @property
    def window(self) -> timedelta | None:
        """For how long after the person's last message it takes ordinary ones."""

    @property
    def takes_markdown(self) -> bool:
        """Otherwise it takes WhatsApp's formatting."""

    def handshake(self, query: Mapping[str, str]) -> str:
        """The reply to a GET of the webhook. Raises `Forbidden`."""

    def verify(self, call: WebhookCall, now: datetime) -> None:
        """Raises `Unauthenticated`. It does not parse the body."""

    def parse(self, body: bytes) -> list[Event]:
        """Leaves out groups, other numbers' traffic and what it cannot read. One bad item does not lose the rest."""

    async def fetch(self, medium: Medium, max_bytes: int) -> File:
        """Raises `TooLarge` or `PlatformError`."""

    def compose(self, parts: Sequence[Part], language: Language, address: str) -> list[Json]:
        """The fewest of the platform's messages that hold these parts, within its limits for that address."""

    def compose_late(self, text: str) -> Json | None:
        """The message for after the window, if the channel has a template."""

    async def send(self, address: str, message: Json, our_id: str) -> str:
        """One call, never repeated here. Gives the platform's id, or raises `PlatformError`."""

    async def show_typing(self, address: str, message_id: str) -> None:
        """`message_id` is the platform's id of the person's latest message. Raises `PlatformError`."""

    async def leave_note(self, address: str, note: str) -> None:
        """For only the staff to read, in the platform's own inbox, if it has one. Raises as `send` does."""

    async def pass_to_staff(self, address: str) -> None:
        """Open the conversation there. It may be repeated. Raises `PlatformError`."""

    async def pass_to_agent(self, address: str) -> None:
        """The reverse. Raises `PlatformError`."""
