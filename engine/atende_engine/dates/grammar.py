"""How dates are said, as rules that run in order, from words up to whole mentions.

The three languages share the rules and differ in words.toml; rewriting.py explains the patterns. Rules add these tags:

    length    "3 weeks"
    partial   a day that may lack its month or year; `whole_month` is the same for a month
    clock     a time; `loose` if it is one only beside a day, an "at" or a proposal, as "2 horas" is
    span      something resolved: a `date` or a `period`
"""

from dataclasses import replace
from datetime import datetime

from atende_engine.dates import clocks, days
from atende_engine.dates.clocks import Clock
from atende_engine.dates.days import Length
from atende_engine.dates.rewriting import Grammar, Rule

DATE = "date span"
PERIOD = "period span"
NO_NOUN = "(!word|unit|label|thousand)"
GAP = "!span|clock|stop|part*"
RANGE = "to|dash the?"
NO_OTHER_NUMBER = "(!from|daymark|weak_daymark|label)"


def _same(now: datetime, value: object) -> object:
    return value


_NUMBERS = (
    Rule(
        "year",
        lambda _, number, rest=0: 2000 + rest if number == 2 else None,
        "@number thousand and? @rest:minute? (!word)",
    ),
    Rule(
        "year",
        lambda _, century, rest: century * 100 + rest if century == 19 else None,
        "@century:spelled @rest:spelled",
    ),
    Rule("year", lambda now, shift: now.year + shift, "@shift years", "years @shift:postfix"),
    Rule("word", lambda _: True, "(label) digits|fraction", "(!daymark|weak_daymark) fraction (word|of|and|unit)"),
    Rule("word", lambda _: True, "(street) day of month", "(party) until|of? number (until)"),
    Rule("word", lambda _, one, other: one == other or None, "(of) @one:count ahead @other:count unit"),
    Rule("weekday sure_weekday", _same, "@value:weekday feira"),
)

_LENGTHS = (
    Rule("length", lambda _, count: Length(minutes=count * 60 + 30), "(ahead|back) @count hours and one? half"),
    Rule("length", lambda _: Length(minutes=30), "half hours"),
    Rule("length", lambda _: Length(minutes=15), "quarter of one? hours"),
    Rule("length", lambda _, of: Length(minutes=of[0] * 60 + of[1]), "(ahead|back) @of:written_clock minutes?"),
    Rule("length", days.length, "(!daymark) @count @unit:days|weeks|fortnights|months|years"),
    Rule("length", days.length, "(ahead|back) @count @unit", "@count @unit (ago|hence)"),
    Rule("length", days.length, "(length) and? @count @unit"),
    *[Rule("length", days.total, "@one:length and|comma? @other:length")] * 2,
)

_DURATIONS = (
    Rule(
        "word",
        lambda _: True,
        "(lasting) proposal? roughly? written_clock",
        "(lasting) proposal? roughly? count hours and? minute|half?",
        "(lasting) proposal? roughly? between|of? count to|dash|and count hours",
        "(!at_hour) written_clock (amount)",
        "(!at_hour) count hours (amount)",
    ),
)

# The more plainly minutes are said, the less it matters what comes after the hour.
_MINUTES_TO_THE_HOUR = (
    "(at) @hour:hour|one oclock? minus @minute @unit:minutes?",
    "@hour:clock minus @minute @unit:minutes?",
    f"@hour:hour|one oclock? minus @minute:fraction_of_hour|spelled @unit:minutes? {NO_NOUN}",
    "@minute:fraction_of_hour until the|at? @hour:clock|hour|one oclock?",
    "(!from|ahead) @minute @unit:minutes until the|at? @hour:clock|hour|one oclock?",
    "@minute @unit:minutes before of @hour:clock oclock?",
    "@minute @unit:minutes before at_hour @hour oclock?",
    f"{NO_OTHER_NUMBER} @minute until_midnight @hour:midnight",
    "(sure_at) @minute until the|at? @hour:clock|hour|one oclock?",
    *(
        f"{NO_OTHER_NUMBER} {minutes} {hour}"
        for minutes in ("@minute:spelled until the|at?", "@minute until_hour", "@minute until the")
        for hour in ("@hour:clock oclock?", "@hour:hour|one oclock", f"@hour:hour|one {NO_NOUN}")
    ),
)

_CLOCKS = (
    Rule("minute fraction_of_hour", lambda _: 30, "(and) half", "half (beyond)"),
    Rule("minute fraction_of_hour", lambda _: 15, "(and|minus) quarter", "quarter (beyond|until)"),
    Rule("clock", lambda _, minute=0: Clock(12, minute, exact=True), "noon and @minute", "hour? noon"),
    Rule("clock midnight", lambda _: clocks.MIDNIGHT, "midnight"),
    Rule(
        "clock",
        clocks.written,
        "@figures:written_clock oclock|minutes? @meridiem?",
        "@figures:written_dotted @meridiem",
        "(at) @figures:written_dotted oclock?",
    ),
    Rule("clock", clocks.before_hour, *_MINUTES_TO_THE_HOUR),
    Rule("clock", days.before_clock, "@length before of @hour:clock", "@length before at_hour @hour oclock?"),
    Rule(
        "clock",
        clocks.spoken,
        "@minute minutes? beyond @hour @meridiem?",
        "(at_hour) @hour dash @minute:spelled @meridiem?",
        "@hour dash @minute:spelled @meridiem",
        "(!month) @hour @minute? oclock? @meridiem",
        "@hour @meridiem (!edge|stop)",
        f"(at_hour) @hour:hour|one oclock? and @minute minutes? {NO_NOUN}",
        "(at) @hour:hour|one oclock",
        "(!daymark|weak_daymark|month) @hour oclock? and @minute of|on the? @part",
        "(!daymark|weak_daymark|month) @hour oclock? of|on the? @part",
        "(at) @hour:one of|on the? @part",
        "@hour sharp",
    ),
    Rule(
        "loose",
        clocks.spoken,
        "@hour oclock and @minute minutes?",
        "@hour oclock",
        "@hour and @minute:fraction_of_hour",
    ),
    Rule("clock", clocks.in_half, "@clock @meridiem"),
)

_CALENDAR = (
    Rule("whole_month", days.numeric_month, "@digits"),
    Rule("partial", days.numeric, "@digits:digits|fraction"),
    Rule("whole_month", days.shifted_month, "shift? months @shift:postfix", "@shift months"),
    Rule(
        "partial",
        days.named,
        "@year slash|dash|dot|comma? @month slash|dash|dot? @day",
        "@day slash|dash @month slash|dash @year:year|two_digits",
        "@month slash|dash @day slash @year:year|two_digits",
        "daymark? @day days? of|slash|dash|dot? @month (!ordinal)",
        "@month dot|slash|dash? the? @day (!unit|label|thousand)",
        "daymark @day of @month:month_number",
        "@year @month:month_number @day",
    ),
    Rule(
        "whole_month",
        days.named,
        "@month dot|comma|slash|dash? of|on? @year",
        "@month slash @year:two_digits",
        "@year slash|dash|comma? @month",
        "@month:month_number dash @year",
        "@year dash @month:month_number (!dash)",
    ),
    Rule("whole_month", days.shifted_month, "@shift @month (!word)", "@month @shift:postfix"),
    Rule(
        "whole_month",
        days.named,
        "months of @month",
        "(on|between|edge_of) @month (!number)",
        "(of|from|to|and|dash) @month (!word|number)",
        "(edge) @month (edge|stop|to|dash)",
    ),
    Rule("whole_month", days.named, "@month:sure_month"),
    Rule("whole_month", lambda now: days.shifted_month(now, 0), "(of) the? months"),
    Rule(
        "partial", days.day_of, "daymark? @day days? of|on the? @month:whole_month", "daymark? @day @month:whole_month"
    ),
    Rule(
        "partial",
        lambda now, day, month: days.named(now, month, day) if day > month else None,
        "(daymark|weak_daymark) @day dash @month:month_number (!of|partial)",
    ),
    Rule("partial", days.listed_day, "(!label) daymark? @day (and|or) (the?) (@last:partial)"),
    Rule(
        "partial",
        days.day_of,
        "@month:whole_month comma? on? daymark @day",
        "(!unit) daymark @day (!unit|label)",
        "(to|on|of|the) daymark @day",
        f"(weekday) comma? the? @day:ordinal {NO_NOUN}",
        f"(on|from|to) the @day:ordinal {NO_NOUN}",
        "(weak_daymark) @day:day_number|ordinal (!word|unit|label|thousand|of)",
        f"the @day:ordinal {NO_NOUN}",
        f"(on) @day:ordinal {NO_NOUN}",
    ),
    Rule("partial", days.in_year, "@partial dot? comma|slash|dash? of|on? the? years? @year", "@year comma? @partial"),
    Rule("partial", days.in_year, "@partial of|apostrophe @year:two_digits (!word|unit|label|to|dash)"),
    Rule("partial", days.in_short_year, f"@partial comma? @year:two_digits {NO_NOUN}"),
)

_RELATIVE = (
    Rule(DATE, days.night, "@days:night"),
    Rule(DATE, days.this_part, "@shift @part", "@shift morning"),
    Rule(DATE, days.beyond, "(!on) @length @days:relative"),
    Rule(DATE, days.relative, "@days:relative"),
    Rule(DATE, days.nth_weekday, "@nth @weekday of|on? the? @month:whole_month"),
    Rule(PERIOD, days.nth_weekend, "@nth weekend of|on? the? @month:whole_month"),
    Rule(f"{PERIOD} week", days.nth_week, "@nth weeks of|on? the? @month:whole_month"),
    Rule(DATE, days.nth_day, "@nth days of|on? the? @month:whole_month"),
    Rule(PERIOD, days.running, "@shift @length", "@length @shift:postfix"),
    Rule(
        PERIOD,
        lambda now, count, shift, unit: days.running(now, shift, days.length(now, unit, count)),
        "@count:number @shift @unit:units",
    ),
    Rule(f"{PERIOD} week", days.week, "shift? weeks @shift:postfix", "@shift weeks"),
    Rule(f"{PERIOD} week", lambda now: days.week(now, 0), "(edge_of|rest) of the? weeks"),
    Rule(PERIOD, days.weekend_of, "weekend of|on? the? @week", "@week on? the? weekend"),
    Rule(PERIOD, days.weekend, "shift? weekend @shift:postfix", "@shift? weekend"),
    Rule(DATE, days.later, "ahead @length hence? (!after|before|ago)", "@length hence"),
    Rule(DATE, days.earlier, "back @length ago?", "@length ago"),
)

_WRITTEN_RANGES = (
    Rule(
        PERIOD,
        lambda now, first, last, year: days.written_range(now, first, replace(first, day=last, year=year)),
        f"@first:partial {RANGE} @last:day comma? of|on? @year",
        "between @first:partial and the? @last:day comma? of|on? @year",
    ),
    Rule(
        PERIOD,
        days.written_range,
        f"@first:partial|whole_month {RANGE} @last:partial|whole_month",
        "between the? @first:partial|whole_month|day and the? @last:partial|whole_month",
        f"(!label) @first:day {RANGE} @last:partial",
        f"between the? @first:partial and the? @last:day {NO_NOUN}",
    ),
    # "Dia 10 às 14" is a time, and "dia 10 a 14" a range.
    Rule(PERIOD, days.written_range, f"@first:partial through|dash the? @last:day {NO_NOUN}"),
)

_WEEKDAYS = (
    Rule(
        PERIOD,
        days.until_weekday,
        f"@first:weekday {RANGE} @last:weekday of|on? the? @week",
        f"@week comma? from? @first:weekday {RANGE} @last:weekday",
    ),
    Rule(DATE, days.day_of_week, "@weekday comma? of|on? the? @week", "@week comma|on|of? the? @weekday"),
    Rule(
        DATE,
        lambda now, weekday, part, week: days.timed(now, days.day_of_week(now, weekday, week), part=part),
        "@weekday of|on|to? the? @part of|on? the? @week",
    ),
    Rule("partial", days.day_of, f"(weekday) @day {NO_NOUN}"),
    Rule(
        DATE,
        days.on_weekday,
        "shift? @weekday postfix? dot? comma|dash|open? the? @partial close?",
        "@partial comma|dash|open? @weekday close?",
    ),
    Rule(
        DATE, days.weekday, "shift? @weekday @shift:postfix", "@shift @weekday (!word)", "@shift @weekday:sure_weekday"
    ),
    Rule(
        PERIOD,
        days.until_weekday,
        f"@first:weekday|date {RANGE} @last:weekday (!partial)",
        "between the? @first:weekday|date and the? @last:weekday",
    ),
    Rule(
        DATE,
        days.checked,
        "@weekday comma|open? @span:date close?",
        "@span:date comma|open? and? @weekday close? (!word)",
    ),
    Rule(DATE, days.weekday, "@weekday:sure_weekday", "(!article) @weekday (!word|nth|label)"),
)

_SPANS = (
    Rule(
        PERIOD,
        days.between,
        f"@first:span|partial|whole_month {RANGE} @last:span|partial|whole_month",
        "between the? @first:span|partial and the? @last:span|partial",
    ),
    Rule(DATE, days.upcoming, "@partial"),
    Rule(PERIOD, days.upcoming, "@partial:whole_month"),
    Rule(DATE, days.later, "ahead? @length after of? the? @span:date"),
    Rule(DATE, days.earlier, "@length before of? the? @span:date"),
    Rule(PERIOD, days.week_of, "weeks of the? @span:date"),
    Rule(PERIOD, days.attempt, "@which:edge_of of|dash? the? @period"),
    Rule(PERIOD, days.rest_of, "rest of? the? @period"),
)

_TIMES = (
    Rule("clock", clocks.first_of_range, "from|at? @first:clock|loose|hour to|dash the? @last:clock|loose"),
    Rule(
        "clock",
        _same,
        "at @value:clock|loose",
        "(proposal) until? @value:loose (!of|after|before|ago|hence|amount)",
        "(edge|stop|comma|or|and) @value:loose (comma?) (proposal|approval)",
    ),
    Rule("clock", clocks.spoken, f"at_hour @hour:hour|one @minute? {NO_NOUN}"),
    Rule("clock", clocks.in_part, "@clock:clock|loose of|on|at? the? @part", "@part comma? @clock:clock|loose"),
    Rule(
        DATE,
        days.timed,
        "@span:date comma? of|on|at? the? @part",
        "@part comma? of|on? the? @span:date",
    ),
    Rule(
        DATE,
        days.timed,
        "@span:date dot? comma|dash|on? @clock:clock|loose",
        "@clock:clock|loose comma|dash? of|on? the? @span:date",
    ),
    Rule(DATE, days.at_hour_of_part, "@hour comma? @span:date", f"@span:date comma|at? @hour {NO_NOUN}"),
    Rule(DATE, days.timed, f"@span:date {GAP} @clock", f"@clock {GAP} @span:date"),
    Rule(PERIOD, days.between, f"@first:date {RANGE} @last:date"),
    Rule(PERIOD, days.timed, "@span:period comma? @clock"),
)

GRAMMAR = Grammar(
    *_NUMBERS,
    *_LENGTHS,
    *_DURATIONS,
    *_CLOCKS,
    *_CALENDAR,
    *_RELATIVE,
    *_WRITTEN_RANGES,
    *_WEEKDAYS,
    *_SPANS,
    *_TIMES,
)
