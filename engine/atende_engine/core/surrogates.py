"""Mending JSON that holds half an emoji, which JavaScript writes when it cuts a text and strict parsers refuse."""

import re

# An escaped backslash and a whole pair are matched only so that they are stepped over.
_ESCAPE = re.compile(rb"\\(?:\\|u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(u(?i:d[89a-f][0-9a-f]{2})))")
_UNESCAPED = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")


def mended(json: bytes | str) -> bytes:
    """With U+FFFD for each lone surrogate, and of the same length."""
    json = json.encode(errors="surrogatepass") if isinstance(json, str) else json
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], _UNESCAPED.sub("\ufffd".encode(), json))
