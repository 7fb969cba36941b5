"""What an agent that is hosted elsewhere gets to see of a request."""

import re
from collections.abc import Iterator

from atende_engine.routing.external import External
from atende_engine.shapes import Json
from atende_engine.tenancy.vault import Vault
from atende_engine.turns.contract import TurnRequest

_LOOKS = {
    # A WhatsApp message id holds the sender's number, in base64.
    "phone": re.compile(r"(?<![^\W_])\d{10,15}(?![^\W_])|\+\d|\d{4}[ -]\d{4}$|wamid\."),
    "email": re.compile(r"@[\w-]+\.\w"),
}
"""How a contact shows in an id when the platform did not send it as a field."""
_TELLING_DIGITS = 8
"""The end of a number, which is the same with or without its country and area codes."""
_TOO_LONG_FOR_CHANCE = 6
_WRITTEN = {"text", "caption", "body"}
"""The fields of a message that hold the person's own words."""
_SENDER = {"from": "phone", "waid": "phone", "profilename": "name"}
"""The fields in which platforms name a message's sender."""


def disclosed(request: TurnRequest, external: External, variables: Json, vault: Vault) -> Json:
    """Only the listed user fields and variables, and a stable pseudonym for an id that would give the others away."""
    body = request.model_dump(by_alias=True, exclude_none=True)
    withheld = {name: body["user"].pop(name, "") for name in ("phone", "name", "email", "legalId")}
    body["user"] |= {name: value for name in external.send_user_fields if (value := withheld.pop(name, ""))}
    body["context"] = {"variables": {name: variables[name] for name in external.variables if name in variables}}
    ids = [
        (body, "turnId", "trn", "trn_[A-Za-z0-9]+"),
        (body, "inputId", "inp", ".+"),
        (body["user"], "ref", "usr", "usr_[A-Za-z0-9_-]+"),
        (body["conversation"], "key", "cnv", ".+"),
        *((body["trace"], name, "trc", ".*") for name in body["trace"]),
    ]
    for fields, name, prefix, form in ids:
        if not re.fullmatch(form, fields[name]) or _leaks(fields[name], withheld):
            fields[name] = _pseudonym(prefix, fields[name], vault)
    body["input"] = _masked(body["input"], "", withheld, vault)
    return body


def _pseudonym(prefix: str, value: object, vault: Vault) -> str:
    return f"{prefix}_{vault.sign(f'pseudonym:{prefix}:{value}')[:32]}"


def _masked(value: object, field: str, withheld: dict[str, str], vault: Vault) -> object:
    """A message without what its platform adds about the sender. What the person wrote stays as it is."""
    if isinstance(value, dict):
        return {name: _masked(child, name, withheld, vault) for name, child in value.items()}
    if isinstance(value, list):
        return [_masked(child, field, withheld, vault) for child in value]
    text = str(value)
    if field in _WRITTEN or field == "type" or not value or value is True:
        return value
    gives_away = (
        _SENDER.get(_squeezed(field)) in withheld
        or ("phone" in withheld and text.startswith("wamid."))
        or _squeezed(text) in filter(None, map(_squeezed, withheld.values()))
        or (not text.startswith("{") and any(_holds(text, withheld)))  # A Flow's answers come as JSON in a text.
    )
    return _pseudonym("inp", value, vault) if gives_away else value


def _leaks(id: str, withheld: dict[str, str]) -> bool:
    return any(name in withheld and look.search(id) for name, look in _LOOKS.items()) or any(_holds(id, withheld))


def _holds(id: str, withheld: dict[str, str]) -> Iterator[bool]:
    for name, value in withheld.items():
        telling = _squeezed(value)[-_TELLING_DIGITS:] if name == "phone" else _squeezed(value)
        yield len(telling) >= _TOO_LONG_FOR_CHANCE and telling in _squeezed(id)


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
