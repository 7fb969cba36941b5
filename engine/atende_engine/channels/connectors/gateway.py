"""What Chatwoot and Evolution API have in common: loosely typed JSON, and errors that only an HTTP status tells."""

import json
from typing import Annotated, TypeVar

import httpx2
from pydantic import BeforeValidator, ConfigDict, Field

from atende_engine.channels.connectors.connector import NotSent, PlatformError
from atende_engine.channels.jelou import Lenient
from atende_engine.channels.lengths import shortened, well_formed

Text = Annotated[
    str, BeforeValidator(lambda text: well_formed(text).replace("\0", "") if isinstance(text, str) else text)
]
PlatformId = Annotated[str, Field(pattern=r"^[\x21-\x7e]{1,128}$")]


class Loose(Lenient):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


Shape = TypeVar("Shape", bound=Loose)


def read(shape: type[Shape], value: object) -> Shape | None:
    """None for a body or a value of another shape."""
    try:
        return shape.model_validate(json.loads(value) if isinstance(value, bytes) else value)
    except (ValueError, RecursionError):
        return None


def person_name(name: str) -> str | None:
    return shortened(name, 200) or None


def failure(platform: str, response: httpx2.Response) -> PlatformError:
    """Without the answer's own words, which may quote a message or a phone."""
    status = response.status_code
    reason = f"{platform} answered HTTP {status}"
    if status in (401, 403):
        return NotSent(f"{reason}; check access_token", is_channel_fault=True)
    if status in (429, 503):
        return NotSent(reason, can_retry=True)
    # After any other 5xx, its own or a proxy's, the message may have been stored.
    return NotSent(reason) if 400 <= status < 500 else PlatformError(reason)
