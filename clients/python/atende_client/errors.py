"""The one exception tree, and how a gRPC status becomes a member of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import grpc
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from grpc import StatusCode
from grpc_status import rpc_status


class AtendeError(Exception):
    reason = "internal"
    """The API's stable code."""
    retry_after: float | None = None
    """The seconds after which the call may succeed, where the server knows."""
    request_key: str | None = None
    """The run's request key, or the turn's input id. Sending the request again with it repeats nothing."""


class Unauthenticated(AtendeError):
    reason = "unauthenticated"


class Forbidden(AtendeError):
    reason = "forbidden"


class NotFound(AtendeError):
    reason = "not_found"


class Conflict(AtendeError):
    """The object's state does not allow the call; `reason` says how."""

    reason = "revision_conflict"


class TooLarge(AtendeError):
    reason = "too_large"


class Invalid(AtendeError):
    reason = "invalid"


class RateLimited(AtendeError):
    reason = "rate_limited"


class BudgetExceeded(AtendeError):
    reason = "budget_exceeded"


class Unavailable(AtendeError):
    """The server is full or out of reach, or the connection broke. The call may have taken effect."""

    reason = "unavailable"


class Timeout(AtendeError):
    """The caller's time ran out. The call may have taken effect, and a run goes on."""

    reason = "timeout"


_BY_REASON = {kind.reason: kind for kind in AtendeError.__subclasses__()} | {AtendeError.reason: AtendeError}

# For a reason without a class of its own, and for a status that gRPC or a proxy made, which has no reason.
_BY_STATUS: dict[StatusCode, type[AtendeError]] = {
    StatusCode.UNAUTHENTICATED: Unauthenticated,
    StatusCode.PERMISSION_DENIED: Forbidden,
    StatusCode.NOT_FOUND: NotFound,
    StatusCode.UNIMPLEMENTED: NotFound,
    StatusCode.ABORTED: Conflict,
    StatusCode.ALREADY_EXISTS: Conflict,
    StatusCode.RESOURCE_EXHAUSTED: TooLarge,
    StatusCode.INVALID_ARGUMENT: Invalid,
    StatusCode.DEADLINE_EXCEEDED: Timeout,
    StatusCode.UNAVAILABLE: Unavailable,
}

# How gRPC reports a stream that was reset, as when the server dies behind a proxy that lives.
_RESETS = (StatusCode.INTERNAL, StatusCode.CANCELLED, StatusCode.UNKNOWN)


@contextmanager
def typed_errors(request_key: str | None = None) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as failure:
        error = _error_of(cast(grpc.Call, failure))
        error.request_key = request_key
        raise error from failure
    except AtendeError as error:
        error.request_key = request_key
        raise


def _error_of(call: grpc.Call) -> AtendeError:
    info, retry = ErrorInfo(), RetryInfo()
    status = rpc_status.from_call(call)
    for detail in status.details if status else ():
        detail.Unpack(info)  # Does nothing to a detail of another type.
        detail.Unpack(retry)
    if not info.reason and call.code() in _RESETS:
        return Unavailable(call.details())
    kind = _BY_REASON.get(info.reason) or _BY_STATUS.get(call.code(), AtendeError)
    error = kind(call.details())
    error.reason = info.reason or kind.reason
    error.retry_after = retry.retry_delay.ToTimedelta().total_seconds() or None
    return error
