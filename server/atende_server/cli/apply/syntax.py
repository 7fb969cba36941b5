"""Says what is wrong with text that is not YAML, in words for somebody who is new to it."""

import re
from contextlib import suppress

import yaml

# These can show only on the next line. One further up is inside a text or a comment.
_SLIPS = {
    re.compile(r"(^ *|[:-])[\t\xa0]"): "has a tab or a non-breaking space, where YAML takes only plain spaces",
    re.compile(r"^ *-\w+:"): "a list's dash needs a space after it",
}
_IN_QUOTES = "put a value that starts with a symbol in quotes"
# By how PyYAML's own words start.
_PLAIN_WORDS = {
    "mapping values": 'put a value that holds ": " in quotes, or check the indentation here and the colon above',
    "sequence entries": "start a list on the line below its key, or put the value in quotes",
    "expected <block end>, but found '<scalar>'": "a quote or a bracket closes before the value ends; quote all of it",
    "expected <block end>": "the indentation does not match the lines above",
    "but found another document": "remove this ---, since the file is one document",
    "found character": _IN_QUOTES,
    "found undefined alias": _IN_QUOTES,
    "expected alphabetic": _IN_QUOTES,
    "found unknown escape": "a backslash is special between double quotes; use single ones",
}
# These are noticed lines later, so the place to show is where they began.
_LEFT_OPEN = {
    "while scanning a simple key": "a key needs a colon and a space after it, and a text's next lines an indent",
    "while scanning a quoted scalar": "a quote is never closed",
    "while parsing a flow sequence": "a [ is not closed, or one of its items needs quotes",
    "while parsing a flow mapping": "a { is not closed, or one of its values needs quotes",
}


def explained(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """The line to look at, and why. The error's own text quotes the line, which may hold a secret."""
    start, end = error.context_mark, error.problem_mark
    line, problem = end.line + 1 if end else 1, error.problem or ""
    problem = next((ours for theirs, ours in _PLAIN_WORDS.items() if problem.startswith(theirs)), problem)
    if opened := _long_quote_before(line, text):
        line, problem = opened, f"a quote opens here and runs to line {line}, where other text follows it"
    elif start and error.context in _LEFT_OPEN:
        line, problem = start.line + 1, _LEFT_OPEN[error.context]
    elif start and start.line + 1 != line:
        problem += f" (in what starts on line {start.line + 1})"
    for number, written in enumerate(text.split("\n")[:line], 1):
        for slip, cure in _SLIPS.items():
            if number >= line - 1 and slip.search(written):
                return number, cure
    return line, problem


def _long_quote_before(line: int, text: str) -> int | None:
    """Where a quote that ends on `line` began, if above it: one left open ends at the next apostrophe."""
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.BaseLoader):
            is_quote = isinstance(token, yaml.ScalarToken) and token.style in ("'", '"')
            if is_quote and token.start_mark.line < token.end_mark.line == line - 1:
                return int(token.start_mark.line) + 1
    return None
