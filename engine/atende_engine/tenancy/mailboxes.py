"""E-mail addresses, checked so that each is one mailbox and safe in a header."""

import re
from email.headerregistry import Address
from typing import Annotated

from pydantic import AfterValidator, Field

_ATOM = r"[\w'+&#$*/=^~-]+"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([a-z0-9-]+(?:\.[a-z0-9-]+)*)", re.ASCII | re.IGNORECASE)
"""Narrower than the RFC: no quotes, comments, routes (`%`, `!`) or encoded words. A host such as localhost is fine."""
_NAMED = re.compile(r"([^<>]*)<([^<>]*)>")


def header_text(text: str) -> str:
    """One line, with nothing that the mail library would decode as an encoded word, which can hide a line break."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).replace("=?", "= ?")


def mailbox(text: str) -> Address:
    """`ana@example.com` or `Ana <ana@example.com>`, or `ValueError`."""
    named = _NAMED.fullmatch(text.strip())
    name, address = named.groups() if named else ("", text)
    if not (parts := _ADDRESS.fullmatch(address.strip())):
        raise ValueError("must be an e-mail address, such as ana@example.com or Ana <ana@example.com>")
    return Address(header_text(name).strip('"'), parts[1], parts[2].lower())


def _checked(text: str) -> str:
    mailbox(text)
    return text


Mailbox = Annotated[str, Field(max_length=320), AfterValidator(_checked)]
