import pytest

from atende_engine.core.errors import RateLimited
from atende_server.edge.limits import SlidingWindow


def test_the_window_slides_and_a_refusal_does_not_count():
    window = SlidingWindow(2, now=iter([0, 50, 59, 60, 61, 110]).__next__)
    window.admit("ana")
    window.admit("ana")
    with pytest.raises(RateLimited, match="in 1 s"):
        window.admit("ana")
    window.admit("ana")
    with pytest.raises(RateLimited, match="in 49 s"):
        window.admit("ana")
    window.admit("ana")


def test_callers_are_forgotten_when_idle_or_too_many():
    window = SlidingWindow(1, now=iter([*[0] * 10, 60]).__next__, capacity=3)
    for caller in range(10):
        window.admit(caller)
    assert len(window) == 3
    window.admit("ana")
    assert len(window) == 1
