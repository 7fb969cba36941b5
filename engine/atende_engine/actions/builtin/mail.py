"""Sending mail."""

import re
from email.headerregistry import Address
from email.utils import getaddresses
from typing import Annotated

from pydantic import BeforeValidator, Field

from atende_engine.actions.action import Effect, EffectUnknown, Origin, Params, Result, action
from atende_engine.actions.context import RunContext, Services
from atende_engine.core.errors import Forbidden, Invalid
from atende_engine.core.types import Key, NotBlank
from atende_engine.outbound.files import MAX_BYTES, File
from atende_engine.outbound.mail import Mail, ReplyLost
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.mailboxes import header_text, mailbox

MAX_RECIPIENTS = 20

_BETWEEN_ADDRESSES = re.compile(r"""[\s<>()\[\],;:"“”«»]+""")


def _joined(to: object) -> object:
    return ", ".join(to) if isinstance(to, list) and all(isinstance(one, str) for one in to) else to


class Send(Params):
    to: Annotated[str, Field(max_length=2000, description="Addresses, with commas between."), BeforeValidator(_joined)]
    subject: Annotated[str, Field(max_length=500), NotBlank]
    body: str = Field(max_length=100_000, description="Plain text.")
    file_ids: Annotated[list[Key], BeforeValidator(lambda ids: [ids] if isinstance(ids, str) else ids)] = Field(
        default_factory=list, max_length=10, description="Files to attach, each the fileId of an export."
    )


class Sent(Result):
    message_id: str


async def _lacks(services: Services, customer: Customer) -> str | None:
    return services.mailer.lacks(customer)


@action("sendEmail", effect=Effect.OUTSIDE, end_user=True, origin=Origin.ASKER, lacks=_lacks)
async def send_email(params: Send, run: RunContext) -> Sent:
    """Send an e-mail to an address; `fileIds` attaches exported files."""
    to = _recipients(params.to)
    strangers = {one.addr_spec.lower() for one in to if not await run.records.is_vouched(one.addr_spec)}
    if strangers and run.audience.end_user:
        raise Forbidden("an end user may be sent mail only at their own vouched address")
    mail = Mail(to, header_text(params.subject), params.body, await _files(params.file_ids, run))
    names = ", ".join(file.name for file in mail.attachments)
    summary = run.say(
        "mail_send",
        to=", ".join(one.addr_spec for one in to),
        attached=names and run.say("mail_attached", names=names),
        subject=mail.subject,
        body=mail.body,
    )
    await run.about_to(summary, risky=not strangers <= _whole_words(run.task.own_words))
    try:
        return Sent(message_id=await run.send_mail(mail))
    except ReplyLost:
        raise EffectUnknown("the mail may or may not have been sent: the mail server's reply was lost") from None


def _recipients(text: str) -> list[Address]:
    try:
        found = [mailbox(address) for _, address in getaddresses([text.replace(";", ",").strip(", ")])]
    except (ValueError, RecursionError):
        found = []
    unique = list({address.addr_spec.lower(): address for address in found}.values())
    if not 0 < len(unique) <= MAX_RECIPIENTS or len(text.strip().splitlines()) > 1:
        raise Invalid(f"params.to: must be 1 to {MAX_RECIPIENTS} addresses such as ana@example.com, between commas")
    return unique


def _whole_words(text: str) -> set[str]:
    """Whole, since whoever wrote mariana@example.com.br did not name ana@example.com."""
    return {word.rstrip(".!?").strip("'") for word in _BETWEEN_ADDRESSES.split(text.lower())}


async def _files(ids: list[str], run: RunContext) -> list[File]:
    files: list[File] = []
    for id in dict.fromkeys(ids):
        files.append(await run.file(id))
        if sum(len(file.content) for file in files) > MAX_BYTES:
            raise Invalid(f"params.fileIds: attachments are at most {MAX_BYTES // 2**20} MiB in all")
    return files
