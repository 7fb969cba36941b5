"""Sends mail over SMTP, and tells a mail that surely did not go from one that may have."""

import asyncio
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP as SMTP_POLICY
from email.utils import format_datetime, make_msgid
from ipaddress import ip_address
from urllib.parse import unquote

from aiosmtplib import SMTP, SMTPDataError, SMTPException, SMTPResponseException
from pydantic import AnyUrl, ValidationError

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.outbound.files import File
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.mailboxes import header_text, mailbox

ENVELOPE_SECONDS = 30
DATA_SECONDS = 120
QUIT_SECONDS = 2


@dataclass(frozen=True)
class Mail:
    to: Sequence[Address]
    subject: str
    body: str
    attachments: Sequence[File]


class ReplyLost(Exception):
    """The server may have the message, but never said so."""


class Mailer:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._clock = clock
        self._server = _server_url(settings.smtp_url.get_secret_value()) if settings.smtp_url else None
        try:
            self._sender = mailbox(settings.mail_from) if settings.mail_from else None
        except ValueError as error:
            raise Invalid(f"ATENDE_MAIL_FROM: {error}") from None

    def lacks(self, customer: Customer) -> str | None:
        if not self._server:
            return "set ATENDE_SMTP_URL"
        return None if customer.mail_from or self._sender else "set ATENDE_MAIL_FROM, or the customer's mail_from"

    async def send(self, customer: Customer, mail: Mail) -> str:
        """The Message-ID of a mail that was accepted for all its recipients. After `Unavailable`, nobody got it."""
        server, sender = self._server, mailbox(customer.mail_from) if customer.mail_from else self._sender
        if not (server and sender):
            raise Unavailable(f"mail is not set up: {self.lacks(customer)}")
        message_id = make_msgid(domain=sender.domain)
        content = await asyncio.to_thread(self._compose, mail, sender, message_id)
        host, use_tls = (server.host or "").strip("[]"), server.scheme == "smtps"
        with closing(SMTP(hostname=host, port=server.port, use_tls=use_tls, local_hostname=sender.domain)) as smtp:
            try:
                async with asyncio.timeout(ENVELOPE_SECONDS):
                    await _open(smtp, server)
                    await smtp.mail(sender.addr_spec)
                    for recipient in mail.to:
                        await smtp.rcpt(recipient.addr_spec)
            except (SMTPException, OSError) as error:
                raise _not_sent(error) from None
            await _hand_over(smtp, content)
        return message_id

    def _compose(self, mail: Mail, sender: Address, message_id: str) -> bytes:
        message = EmailMessage(SMTP_POLICY.clone(cte_type="7bit"))
        message["From"] = sender
        message["To"] = [Address(username=recipient.username, domain=recipient.domain) for recipient in mail.to]
        message["Subject"] = header_text(mail.subject)
        message["Date"] = format_datetime(self._clock())
        message["Message-ID"] = message_id
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(mail.body)
        for file in mail.attachments:
            maintype, _, subtype = file.content_type.partition(";")[0].partition("/")
            message.add_attachment(file.content, maintype=maintype, subtype=subtype, filename=file.name)
        return message.as_bytes()


def may_log_in(peer: str, *, encrypted: bool) -> bool:
    return encrypted or ip_address(peer).is_loopback


async def _open(smtp: SMTP, server: AnyUrl) -> None:
    """Connecting also starts TLS, if the server offers it."""
    await smtp.connect()
    if server.username:
        encrypted = smtp.get_transport_info("sslcontext") is not None
        if not may_log_in(smtp.get_transport_info("peername")[0], encrypted=encrypted):
            raise Unavailable("the mail was not sent: the mail server offers no TLS, and the password needs it")
        await smtp.login(unquote(server.username), unquote(server.password or ""))


async def _hand_over(smtp: SMTP, content: bytes) -> None:
    try:
        await smtp.data(content, timeout=DATA_SECONDS)
    except (SMTPException, OSError) as error:
        if isinstance(error, SMTPDataError) and error.code >= 400:
            raise _not_sent(error) from None
        raise ReplyLost from None
    with suppress(SMTPException, OSError):
        await smtp.quit(timeout=QUIT_SECONDS)


def _not_sent(error: Exception) -> Unavailable:
    """In our own words: a server's may name its other mailboxes or its network."""
    code = f" {error.code}" if isinstance(error, SMTPResponseException) else ""
    what = "refused it" if code else "could not be reached, or its certificate is not trusted"
    return Unavailable(f"the mail was not sent: the mail server {what} ({type(error).__name__}{code})")


def _server_url(text: str) -> AnyUrl:
    with suppress(ValidationError):
        url = AnyUrl(text)
        if url.scheme in ("smtp", "smtps") and url.host and url.path in (None, "/") and not (url.query or url.fragment):
            return url
    raise Invalid("ATENDE_SMTP_URL: write smtp://host:port or smtps://user:password@host, with the password %-encoded")
