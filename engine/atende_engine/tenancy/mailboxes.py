"""E-mail addresses, checked so that each is one mailbox and safe in a header."""

from email.headerregistry import Address
from typing import Annotated

from pydantic import AfterValidator, Field


def header_text(text: str) -> str:
    """One line, with nothing that the mail library would decode as an encoded word, which can hide a line break."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).replace("=?", "= ?")


def mailbox(text: str) -> Address:
    """`ana@example.com` or `Ana <ana@example.com>`, or `ValueError`."""
    from email_validator import EmailNotValidError, validate_email

    try:
        valid = validate_email(
            text.strip(),
            check_deliverability=False,
            allow_smtputf8=False,
            allow_display_name=True,
            test_environment=True,
        )
    except EmailNotValidError:
        valid = None
    if not valid or "=?" in valid.local_part:
        raise ValueError("must be an e-mail address, such as ana@example.com or Ana <ana@example.com>")
    return Address(header_text(valid.display_name or ""), valid.local_part, valid.ascii_domain)


def _checked(text: str) -> str:
    mailbox(text)
    return text


Mailbox = Annotated[str, Field(max_length=320), AfterValidator(_checked)]
