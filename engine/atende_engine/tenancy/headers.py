"""The HTTP headers that a customer has us send to a server of theirs. They are secrets, and stored sealed."""

import json
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from atende_engine.tenancy.secrets import Vault

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,80}$")]
_Value = Annotated[str, Field(max_length=4096, pattern=r"^[!-~]([ -~]*[!-~])?$")]
Headers = Annotated[dict[_Name, _Value], Field(max_length=20)]

_SET_BY_THE_CLIENT = {"host", "content-length", "transfer-encoding"}


def headers_text(headers: Mapping[str, str] | None) -> str:
    """What is sealed of them: the same text for the same headers, and an empty one for none."""
    return json.dumps(headers, sort_keys=True) if headers else ""


def headers_to_send(sealed: str | None, vault: Vault) -> dict[str, str]:
    given = json.loads(vault.unseal(sealed)) if sealed else {}
    return {name.lower(): value for name, value in given.items() if name.lower() not in _SET_BY_THE_CLIENT}
