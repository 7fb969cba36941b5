import pytest

from atende_engine.mcp.servers import NewToolServer
from tests.standins.bank import Bank


@pytest.fixture
async def connect(business):
    """`connect(url, **fields)` adds a tool server named `banco` to the business."""
    business.settings["allowed_private_hosts"] = "127.0.0.1"
    await business.restart()

    async def connect(url, **fields):
        new = NewToolServer(**{"name": "banco", "url": url} | fields)
        return await business.engine.runs.tool_servers.create(business.customer.id, new)

    return connect


@pytest.fixture
async def bank(connect, request):
    with Bank(**getattr(request, "param", {})) as bank:
        bank.entry = await connect(
            bank.url, headers={"X-Key": "segredo"}, read_only_tools=["saldo"], end_user_tools=["saldo", "transferir"]
        )
        yield bank
