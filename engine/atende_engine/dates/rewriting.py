"""Applies rules to tokens: each rule, in one pass, replaces what it matches with a single token.

A pattern is a row of terms:

    of|comma      a token with either tag
    of?  of*      at most one, or a few
    !stop         a token without the tag
    @day          passes the tag's value to the rule's function as `day`
    @first:day    the same, as `first`
    (word)        looks at a neighbour and leaves it in place: one before the pattern, or any number after
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from atende_engine.dates.tokens import Tags, Token

A_FEW = 8

_TERM = re.compile(r"(\()?(!)?(?:(@)(?:(\w+):)?)?([\w|]+)([?*])?\)?")


@dataclass(frozen=True, slots=True)
class TokenPattern:
    tags: tuple[str, ...]
    name: str | None
    negated: bool
    neighbour: bool
    least: int
    most: int

    def accepts(self, token: Token) -> bool:
        return token.tags.keys().isdisjoint(self.tags) == self.negated

    def value(self, token: Token) -> Tags:
        return {self.name: next(token.tags[tag] for tag in self.tags if tag in token.tags)} if self.name else {}


class Rule:
    """`meaning` gets the reference time and the captured values, and returns the new token's value.

    It returns None if the words mean something else after all. If it raises ValueError, as for 31 February, the
    words are used up and mean nothing, so that no later rule reads a part of them.
    """

    def __init__(self, tags: str, meaning: Callable[..., object], *patterns: str) -> None:
        self._tags = tags.split()
        self._meaning = meaning
        self.patterns = [[_term(term) for term in pattern.split()] for pattern in patterns]

    def apply(self, patterns: list[list[TokenPattern]], tokens: list[Token], now: datetime) -> list[Token]:
        """With those of its `patterns` that may match."""
        done, at = [tokens[0]], 1
        while at < len(tokens):
            token, at = next(self._rewrites(patterns, done[-1], tokens, at, now), (tokens[at], at + 1))
            done.append(token)
        return done

    def _rewrites(
        self, patterns: list[list[TokenPattern]], before: Token, tokens: list[Token], at: int, now: datetime
    ) -> Iterator[tuple[Token, int]]:
        for terms in patterns:
            first = terms[0]
            if (first.neighbour or first.least) and not first.accepts(before if first.neighbour else tokens[at]):
                continue
            for end, values in _matches(terms[1:] if first.neighbour else terms, tokens, at):
                try:
                    value = self._meaning(now, **values)
                except (ValueError, OverflowError):
                    yield Token({"word": None}, tokens[at].start, tokens[end - 1].end), end
                else:
                    if value is not None:
                        yield Token(dict.fromkeys(self._tags, value), tokens[at].start, tokens[end - 1].end), end


class Grammar:
    """Rules, in their order. A text tries only the patterns that it has a token for each term of: in most, none."""

    def __init__(self, *rules: Rule) -> None:
        self._rules = rules
        self._patterns = [
            (frozenset("|".join(term.tags) for term in terms if term.least and not term.negated), number, terms)
            for number, rule in enumerate(rules)
            for terms in rule.patterns
        ]
        self._needs_met_by: dict[str, set[str]] = defaultdict(set)
        for need in {need for needs, _, _ in self._patterns for need in needs}:
            for tag in need.split("|"):
                self._needs_met_by[tag].add(need)

    def rewritten(self, tokens: list[Token], now: datetime) -> list[Token]:
        possible = self._possible(tokens, first=0)
        while possible:
            number = min(possible)
            before, tokens = tokens, self._rules[number].apply(possible.pop(number), tokens, now)
            if tokens != before:
                possible = self._possible(tokens, first=number + 1)
        return tokens

    def _possible(self, tokens: list[Token], *, first: int) -> dict[int, list[list[TokenPattern]]]:
        """The patterns that may match, by their rule's number."""
        present = {tag for token in tokens for tag in token.tags}
        met = {need for tag in present for need in self._needs_met_by.get(tag, ())}
        possible = defaultdict(list)
        for needs, number, terms in self._patterns:
            if needs <= met and number >= first:
                possible[number].append(terms)
        return possible


def _matches(terms: Sequence[TokenPattern], tokens: list[Token], at: int) -> Iterator[tuple[int, Tags]]:
    """Each way in which the terms match from `at`, longest first: where it ends, and the captured values."""
    if not terms:
        yield at, {}
        return
    term, taken = terms[0], 0
    limit = len(tokens) if term.neighbour else len(tokens) - 1
    while taken < term.most and at + taken < limit and term.accepts(tokens[at + taken]):
        taken += 1
    for count in range(taken, term.least - 1, -1):
        for end, values in _matches(terms[1:], tokens, at + count):
            yield at if term.neighbour else end, (values | term.value(tokens[at]) if count else values)


def _term(text: str) -> TokenPattern:
    [(neighbour, negated, captured, name, alternatives, repeat)] = _TERM.findall(text)
    tags = tuple(alternatives.split("|"))
    most = A_FEW if repeat == "*" else 1
    return TokenPattern(
        tags, (name or tags[0]) if captured else None, bool(negated), bool(neighbour), int(not repeat), most
    )
