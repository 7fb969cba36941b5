"""A real SMTP server on loopback, which keeps what it is sent and can be told to misbehave."""

import asyncio
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.e2e.harness import free_port


class MailServer:
    def __init__(self, **options):
        self.envelopes = []
        self.encrypted = []
        self.unknown_recipients = set()
        self.after_data = "250 OK"
        """A reply, or `drop` or `hang`, which keep the message and never say so."""
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self.url = f"smtp://{self.address}"
        self._controller = Controller(self, "127.0.0.1", port, server_hostname="mail.test", **options)

    @property
    def messages(self):
        return [message_from_bytes(envelope.content, policy=policy.default) for envelope in self.envelopes]

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown_recipients:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not self.after_data.startswith(("4", "5")):
            self.envelopes.append(envelope)
            self.encrypted.append(session.ssl is not None)
        if self.after_data == "drop":
            server.transport.abort()
        if self.after_data == "hang":
            await asyncio.Event().wait()
        return self.after_data
