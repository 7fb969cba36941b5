"""What the connectors share: loosely typed JSON, and errors that only an HTTP status tells."""

import json
from datetime import UTC, datetime
from typing import Annotated, TypeVar

import httpx2
import structlog
from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from atende_engine.channels.connectors.connector import NotSent, PlatformError
from atende_engine.channels.jelou import Lenient
from atende_engine.channels.lengths import shortened
from atende_engine.core.surrogates import mended

_EPOCH = datetime.fromtimestamp(0, UTC)

Text = Annotated[str, AfterValidator(lambda text: text.replace("\0", ""))]
PlatformId = Annotated[str, Field(pattern=r"^[\x21-\x7e]{1,128}$")]
Moment = Annotated[datetime, AfterValidator(lambda at: max(at if at.tzinfo else at.replace(tzinfo=UTC), _EPOCH))]

log = structlog.get_logger()


class Loose(Lenient):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


Shape = TypeVar("Shape", bound=Loose)


def read(shape: type[Shape], value: object, *, is_a_message: bool = False) -> Shape | None:
    """None for a body or a value of another shape."""
    try:
        return shape.model_validate(json.loads(mended(value)) if isinstance(value, bytes) else value)
    except (ValueError, RecursionError) as error:
        if is_a_message and isinstance(error, ValidationError):
            log_unreadable(error)
        return None


def log_unreadable(error: ValidationError) -> None:
    """The platform is told 200, so this is the only trace. It names fields, and none of their values."""
    log.warning("webhook.unreadable", fields=[".".join(map(str, each["loc"])) for each in error.errors()[:5]])


def person_name(name: str) -> str | None:
    return shortened(name, 200) or None


def failure(platform: str, response: httpx2.Response) -> PlatformError:
    """Without the answer's own words, which may quote a message or a phone."""
    status = response.status_code
    reason = f"{platform} answered HTTP {status}"
    if status in (401, 403):
        return NotSent(f"{reason}; check access_token", is_channel_fault=True)
    # After a 5xx the message may have been stored. Envoy and others answer 503 when a connection breaks midway.
    return NotSent(reason, can_retry=status == 429) if 400 <= status < 500 else PlatformError(reason)
