"""What Meta's errors mean, in replies and in statuses alike. Its own sentences may quote a person, and are not kept."""

from collections.abc import Container
from typing import NamedTuple

import httpx2
from pydantic import BaseModel, ValidationError

from atende_engine.channels.connectors.connector import NotSent, PlatformError, WindowClosed
from atende_engine.channels.connectors.http import json_of

_WINDOW_CLOSED = 131047
_NO_SUCH_OBJECT = 33


class _Meaning(NamedTuple):
    codes: Container[int]
    reason: str
    can_retry: bool = False
    is_channel_fault: bool = False


_MEANINGS = (
    _Meaning({131056}, "too many messages went to this person at once", can_retry=True),
    _Meaning({4, 80007, 130429}, "the number is over its rate limit", can_retry=True),
    _Meaning({131000, 131016, 131057}, "WhatsApp has a passing fault", can_retry=True),
    _Meaning({0, 190}, "the access token has expired or is not valid", is_channel_fault=True),
    _Meaning({3, 10, 131005, *range(200, 300)}, "the access token lacks a permission", is_channel_fault=True),
    _Meaning({368, 131031, 131048}, "Meta has restricted the number or its account", is_channel_fault=True),
    _Meaning({131042}, "the account has a problem with its payment method", is_channel_fault=True),
    _Meaning({133010}, "the number is not registered with the Cloud API", is_channel_fault=True),
    _Meaning({131026}, "WhatsApp cannot deliver to this person"),
    _Meaning({131030}, "this person is not among the test number's recipients"),
    _Meaning({131049, 131050}, "WhatsApp holds back marketing messages to this person"),
    _Meaning({131052, 131053}, "WhatsApp could not get or read the file"),
    _Meaning(range(132000, 132100), "the template is not approved in that language, or does not take this text"),
)


class MetaError(BaseModel):
    code: int
    error_subcode: int | None = None
    is_transient: bool = False

    @property
    def meaning(self) -> _Meaning | None:
        return next((each for each in _MEANINGS if self.code in each.codes), None)

    def refusal(self) -> NotSent:
        if self.code == _WINDOW_CLOSED:
            return WindowClosed(f"the person last wrote over 24 hours ago (error {self.code})")
        meaning = self.meaning or _Meaning((), "WhatsApp refused it", can_retry=self.is_transient)
        reason = f"{meaning.reason} (error {self.code})"
        return NotSent(reason, can_retry=meaning.can_retry, is_channel_fault=meaning.is_channel_fault)


def failure_of(response: httpx2.Response, missing: PlatformError | None = None) -> PlatformError:
    """`missing` stands for an id in the path that Meta does not know, where that is not the number's.

    After a server's error that Meta does not explain, the message may have been taken.
    """
    status = response.status_code
    try:
        error = MetaError.model_validate(json_of(response).get("error"))
    except ValidationError:
        error = None
    if error and error.error_subcode == _NO_SUCH_OBJECT:
        return missing or NotSent("the access token reaches no such phone_number_id", is_channel_fault=True)
    if error and (status < 500 or error.meaning or error.is_transient):
        return error.refusal()
    reason = f"WhatsApp answered with HTTP {status}"
    if status >= 500:
        return PlatformError(reason)
    return NotSent(reason, can_retry=status == 429, is_channel_fault=status in (401, 403, 404))
