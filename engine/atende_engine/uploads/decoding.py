"""Bytes as text."""

from atende_engine.core.errors import Invalid


def decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Left to choose among all encodings, it turns João into Joăo. Odd text is still text, so nothing is too messy.
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None or "\0" in str(match):
        raise Invalid("the file has a NUL byte, or is not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)
