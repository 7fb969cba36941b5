import asyncio

from atende_engine.backup.backups import back_up, restore
from atende_engine.engine import open_engine
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import NewCustomer
from tests.standins.model import ScriptedModel
from tests.stored import sample


async def test_a_file_is_restored_byte_for_byte(unused, tmp_path):
    first, second, file, content = unused(), unused(), tmp_path / "atende.backup", bytes(range(256)) * 5000
    async with open_engine(first, {}, model=ScriptedModel()) as engine:
        customer = await engine.tenancy.customers.create(NewCustomer(name="Loja"))
        conversation = await engine.talk.conversations.open(Audience(customer, None), "ana")
        await engine.talk.attachments.keep(conversation, "a", "a.bin", "application/octet-stream", content)

    await asyncio.to_thread(back_up, first, file, sample.clock)
    await asyncio.to_thread(restore, second, file)

    async with open_engine(second, {}, model=ScriptedModel()) as engine:
        assert await engine.talk.attachments.content(customer.id, "a") == content
