import pytest

from atende_engine.core.errors import AtendeError, RateLimited, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.tenancy.limits import Capacity


def fill(capacity, *holder):
    """How many places the holder gets, and the kind of refusal that stops them."""
    for taken in range(10_000):
        try:
            capacity.take(*holder)
        except AtendeError as refusal:
            return taken, type(refusal)
    pytest.fail("never refused")


def test_by_default_a_thousand_conversations_may_all_write_at_once():
    capacity = Capacity(Settings(), "calls")
    for person in range(1000):
        capacity.take("loja", f"person {person}")
    assert fill(capacity, "loja") == (0, RateLimited)
    assert fill(capacity, "outra") == (500, Unavailable)


def test_busy_customers_leave_room_until_the_server_is_full():
    capacity = Capacity(Settings(server_calls_in_progress=8), "calls")
    assert [fill(capacity, customer) for customer in "abcde"] == [(taken, Unavailable) for taken in (4, 2, 1, 1, 0)]
    capacity.give_back("a")
    assert fill(capacity, "e") == (1, Unavailable)


@pytest.mark.parametrize("limits", [{"customer_calls_in_progress": 8}, {"server_calls_in_progress": 12}])
def test_an_end_user_leaves_room_for_the_others(limits):
    capacity = Capacity(Settings(**limits), "calls")
    assert fill(capacity, "loja", "ana") == (4, RateLimited)
    capacity.give_back("loja", "ana")
    assert fill(capacity, "loja", "ana") == (1, RateLimited)
    capacity.take("loja", "bia")
