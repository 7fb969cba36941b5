from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from atende_engine.tenancy.hours import Hours, Schedule

ZONE = ZoneInfo("America/Sao_Paulo")
HOURS = Hours(mon=["13:00-18:00", "08:00-12:00"], fri=["20:00-24:00"], sat=["00:00-02:00"])
SCHEDULE = Schedule(HOURS, {date(2027, 1, 11)}, ZONE)


def at(written):
    return datetime.fromisoformat(f"2027-01-{written}").replace(tzinfo=ZONE)


@pytest.mark.parametrize(
    ("now", "is_open", "opens"),
    [
        ("04 07:59", False, "04 08:00"),
        ("04 08:00", True, "04 13:00"),
        ("04 12:00", False, "04 13:00"),
        ("04 18:00", False, "08 20:00"),
        ("08 23:00", True, "15 20:00"),
        ("11 09:00", False, "15 20:00"),
    ],
)
def test_a_schedule_says_whether_it_is_open_and_when_it_opens_next(now, is_open, opens):
    assert (SCHEDULE.is_open(at(now)), SCHEDULE.next_opening(at(now))) == (is_open, at(opens))


@pytest.mark.parametrize(
    ("start", "end", "is_covered"),
    [
        ("04 11:30", "04 12:00", True),
        ("04 11:45", "04 12:15", False),
        ("04 11:00", "04 14:00", False),
        ("08 23:30", "09 00:30", True),
        ("11 09:00", "11 09:30", False),
    ],
)
def test_a_span_is_covered_only_without_a_break(start, end, is_covered):
    assert SCHEDULE.covers(at(start), at(end)) is is_covered


def test_with_no_hours_only_the_closed_days_are_closed():
    always = Schedule(None, {date(2027, 1, 11)}, ZONE)
    assert (always.is_open(at("10 23:59")), always.is_open(at("11 00:00"))) == (True, False)
    assert always.next_opening(at("11 09:00")) == at("12 00:00")
    assert Schedule(Hours(), (), ZONE).next_opening(at("11 09:00")) is None


@pytest.mark.parametrize(("day", "hours"), [(date(2027, 3, 28), 23), (date(2027, 10, 31), 25)])
def test_a_day_on_which_the_clocks_change_has_its_true_length(day, hours):
    [(start, end)] = Schedule(None, (), ZoneInfo("Europe/Lisbon")).periods(day)
    assert end - start == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("hours", "cause"),
    [
        ({"mon": ["22:00-02:00"]}, "past midnight"),
        ({"mon": ["08:00-12:00", "11:00-13:00"]}, "overlap"),
        ({"mon": ["8h-12h"]}, "pattern"),
        ({"seg": ["08:00-12:00"]}, "seg"),
    ],
)
def test_hours_that_cannot_be_read_are_refused(hours, cause):
    with pytest.raises(ValidationError, match=cause):
        Hours.model_validate(hours)
