import pytest

from atende_engine.channels.channels import ChannelChange, Channels, NewChannel
from atende_engine.core.url_guard import UrlGuard
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.secrets import Vault

FIELDS = {"name": "Loja", "kind": "whatsapp"}


@pytest.fixture
def channels(db, clock):
    return Channels(db, clock, Vault("key"), UrlGuard(["127.0.0.1"]))


@pytest.mark.parametrize(
    ("listed", "user", "trusted", "admitted"),
    [
        ("usr_1", {"ref": "usr_1"}, [], True),
        ("(11) 98765-4321", {"phone": "5511987654321"}, [], True),
        ("+55 11 8765-4321", {"phone": "11987654321"}, [], True),
        ("(11) 98765-4321", {"phone": "5521987654321"}, [], False),
        ("usr_11987654321", {"phone": "5511987654321"}, [], False),
        ("Ana@Example.com", {"email": "ana@example.com"}, ["email"], True),
        ("ana@example.com", {"email": "ana@example.com"}, [], False),
    ],
)
async def test_the_allowlist_matches_what_is_vouched_for(channels, customer, listed, user, trusted, admitted):
    new = NewChannel(**FIELDS, allowlist=[listed], trusted_user_fields=trusted)
    channel = await channels.create(customer.id, new)

    assert channel.admits(EndUser(**{"ref": "other"} | user), "pt-BR") is admitted


async def test_emptying_the_allowlist_does_not_open_the_channel(channels, customer):
    ana = EndUser(ref="ana")
    await channels.create(customer.id, NewChannel(**FIELDS, id="c", allowlist=["ana"]))

    emptied = await channels.replace(customer.id, "c", ChannelChange(**FIELDS, expected_revision="1"))
    opened = await channels.replace(customer.id, "c", ChannelChange(**FIELDS, expected_revision="2", restricted=False))

    assert (emptied.admits(ana, "pt-BR"), opened.admits(ana, "pt-BR")) == (False, True)
