"""The one exception tree. A message is safe to show to the caller; a code is stable."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pydantic import ValidationError


class AtendeError(Exception):
    code = "internal"
    is_lasting = True
    """Whether the same call would fail again."""

    def __init__(self, message: str, *, code: str | None = None, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retry_after = retry_after
        """The seconds after which the call may succeed, where that is known."""
        if code:
            self.code = code


class Unauthenticated(AtendeError):
    code = "unauthenticated"


class Forbidden(AtendeError):
    code = "forbidden"


class NotFound(AtendeError):
    code = "not_found"


class Conflict(AtendeError):
    code = "revision_conflict"


class TooLarge(AtendeError):
    code = "too_large"


class RateLimited(AtendeError):
    code = "rate_limited"


class Unavailable(AtendeError):
    code = "unavailable"
    is_lasting = False


class Invalid(AtendeError):
    code = "invalid"

    @classmethod
    def from_validation(cls, error: ValidationError, *within: str | int) -> "Invalid":
        """Name each field and its rule, and never a value: it may be a secret."""
        faults = (
            (field_path((*within, *fault["loc"])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors(include_url=False, include_input=False)
        )
        return cls("; ".join(f"{path}: {rule}" if path else rule for path, rule in faults))


def field_path(parts: Sequence[str | int]) -> str:
    """`("members", 1, "name")` as `members[1].name`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).removeprefix(".")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """` (did you mean X?)`, or nothing if no known name is close."""
    closest = get_close_matches(name[:80], known, n=1)
    return f" (did you mean {closest[0]}?)" if closest else ""
