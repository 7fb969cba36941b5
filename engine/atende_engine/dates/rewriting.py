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
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from atende_engine.dates.tokens import Tags, Token

A_FEW = 8

_TERM = re.compile(r"(\()?(!)?(?:(@)(?:(\w+):)?)?([\w|]+)([?*])?\)?")


@dataclass(frozen=True, slots=True)
class TokenPattern:
    tags: list[str]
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
        self._patterns = [[_term(term) for term in pattern.split()] for pattern in patterns]
        self._needs = [[term.tags for term in terms if term.least and not term.negated] for terms in self._patterns]

    def apply(self, tokens: list[Token], present: set[str], now: datetime) -> list[Token]:
        """Most rules cannot match, which the tags that are `present` show quickly."""
        patterns = [
            terms
            for terms, needs in zip(self._patterns, self._needs, strict=True)
            if not any(map(present.isdisjoint, needs))
        ]
        if not patterns:
            return tokens
        done, at = [tokens[0]], 1
        while at < len(tokens):
            token, at = next(self._rewrites(patterns, done[-1], tokens, at, now), (tokens[at], at + 1))
            done.append(token)
        return done

    def _rewrites(
        self, patterns: list[list[TokenPattern]], before: Token, tokens: list[Token], at: int, now: datetime
    ) -> Iterator[tuple[Token, int]]:
        for terms in patterns:
            if terms[0].neighbour and not terms[0].accepts(before):
                continue
            for end, values in _matches(terms[1:] if terms[0].neighbour else terms, tokens, at):
                try:
                    value = self._meaning(now, **values)
                except (ValueError, OverflowError):
                    yield Token({"word": None}, tokens[at].start, tokens[end - 1].end), end
                else:
                    if value is not None:
                        yield Token(dict.fromkeys(self._tags, value), tokens[at].start, tokens[end - 1].end), end


def rewritten(tokens: list[Token], rules: Sequence[Rule], now: datetime) -> list[Token]:
    before, present = None, set[str]()
    for rule in rules:
        if tokens is not before:
            present = {tag for token in tokens for tag in token.tags}
        before, tokens = tokens, rule.apply(tokens, present, now)
    return tokens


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
    tags = alternatives.split("|")
    most = A_FEW if repeat == "*" else 1
    return TokenPattern(
        tags, (name or tags[0]) if captured else None, bool(negated), bool(neighbour), int(not repeat), most
    )
