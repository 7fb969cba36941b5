"""For whom data is read and written."""

from dataclasses import dataclass

from atende_engine.core.types import CamelModel, Key
from atende_engine.tenancy.customers import Customer


class EndUser(CamelModel):
    """A person whom the caller vouches for."""

    ref: Key
    phone: Key | None = None
    email: Key | None = None
    legal_id: Key | None = None
    name: Key | None = None


@dataclass(frozen=True)
class Audience:
    customer: Customer
    end_user: EndUser | None = None
    """None for the operator, who sees all of the customer's data."""
    channel_id: str = ""
    """Where the end user is. A `ref` or a conversation's key means something only within one channel, or none."""

    @property
    def ref(self) -> str | None:
        return self.end_user.ref if self.end_user else None
