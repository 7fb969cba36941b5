"""The interceptor that turns an exception into a status, for gRPC and for JSON."""

import json
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from atende_engine.core import errors
from atende_engine.core.errors import AtendeError
from atende_server.edge.call import Call

_STATUSES: dict[type, tuple[int, StatusCode]] = {
    errors.Unauthenticated: (401, StatusCode.UNAUTHENTICATED),
    errors.Forbidden: (403, StatusCode.PERMISSION_DENIED),
    errors.NotFound: (404, StatusCode.NOT_FOUND),
    errors.Conflict: (409, StatusCode.ABORTED),
    errors.TooLarge: (413, StatusCode.RESOURCE_EXHAUSTED),
    errors.Invalid: (422, StatusCode.INVALID_ARGUMENT),
    errors.RateLimited: (429, StatusCode.RESOURCE_EXHAUSTED),
    errors.Unavailable: (503, StatusCode.UNAVAILABLE),
    AtendeError: (500, StatusCode.INTERNAL),
}

# A message travels in headers, several times over, and a gRPC client takes 8 KiB of those.
_MAX_MESSAGE_BYTES = 1200


@asynccontextmanager
async def report_errors(call: Call) -> AsyncIterator[None]:
    try:
        yield
    except AtendeError as error:
        await _abort(call, error)
    except Exception as error:
        # Its text may hold a secret or somebody's message, so only its type and place are logged.
        places = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        structlog.get_logger().error("call.bug", method=call.method.name, error=type(error).__name__, at=places[-5:])
        await _abort(call, AtendeError("something went wrong in the server; its log has the place"))


async def _abort(call: Call, error: AtendeError) -> None:
    http_status, code = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    if error.code == "already_exists":
        code = StatusCode.ALREADY_EXISTS
    message = _shortened(error.message)
    if call.null_marker:
        body = json.dumps({"error": {"code": error.code, "message": message}})
        headers = [("x-atende-status", str(http_status)), ("x-atende-error", body)]
        headers += [("retry-after", str(error.retry_after))] if error.retry_after else []
        await call.context.abort(code, error.code, tuple(headers))
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.code, domain="atende"))
    if error.retry_after:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": error.retry_after}))
    await call.context.abort(code, message, (("grpc-status-details-bin", status.SerializeToString()),))


def _shortened(message: str) -> str:
    encoded = message.encode(errors="replace")
    return encoded[:_MAX_MESSAGE_BYTES].decode(errors="ignore") + ("…" if len(encoded) > _MAX_MESSAGE_BYTES else "")
