"""The refusal of a record for what it holds, which says which record it is about."""

from atende_engine.core.errors import AtendeError, Conflict, Invalid


class RecordRefused(AtendeError):
    """An end user may read the message, so the records are named only beside it."""

    def __init__(self, message: str, record_id: str, other_id: str | None = None) -> None:
        super().__init__(message)
        self.record_id = record_id
        self.other_id = other_id
        """The record that it clashes with, stored or in the same list of changes, where that is known."""


class AlreadyExists(RecordRefused, Conflict):
    code = "already_exists"


class SlotTaken(RecordRefused, Conflict):
    code = "slot_taken"


class BadBooking(RecordRefused, Invalid):
    pass


def raced() -> Conflict:
    return Conflict("the record has just been changed by somebody else; try again")
