"""What the example business reaches outside atende, on loopback: a mail server and a webhook receiver."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from typing import Any

from aiohttp import web
from aiosmtpd.smtp import SMTP, Envelope

from atende_engine.core.types import Json

HOST = "127.0.0.1"


@dataclass
class Outside:
    smtp_url: str = ""
    webhook_url: str = ""
    mails: list[Json] = field(default_factory=list)

    async def handle_DATA(self, server: SMTP, session: Any, envelope: Envelope) -> str:
        mail = message_from_bytes(envelope.original_content or b"", policy=policy.default)
        body = mail.get_body(("plain",))
        text = f"{mail['Subject']}\n{body.get_content() if body else ''}"
        self.mails += [{"to": address, "text": text} for address in envelope.rcpt_tos]
        return "250 OK"


@asynccontextmanager
async def listening() -> AsyncIterator[Outside]:
    async def accept(request: web.BaseRequest) -> web.Response:
        return web.Response()

    outside, loop = Outside(), asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        mail = await loop.create_server(lambda: SMTP(outside, hostname="localhost"), HOST, 0)
        stack.callback(mail.close)
        hooks = await loop.create_server(web.Server(accept), HOST, 0)
        stack.callback(hooks.close)
        outside.smtp_url = f"smtp://{HOST}:{mail.sockets[0].getsockname()[1]}"
        outside.webhook_url = f"http://{HOST}:{hooks.sockets[0].getsockname()[1]}/"
        yield outside
