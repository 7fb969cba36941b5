"""Measuring and cutting text as a JavaScript platform counts it: in UTF-16 units, where most emoji take two."""

from semantic_text_splitter import TextSplitter


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def well_formed(text: str) -> str:
    """Half of a surrogate pair cannot be sent as UTF-8, so it becomes U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def pieces(text: str, limit: int) -> list[str]:
    """Cut at the widest boundary that fits: a line's end, a sentence's, a word's, or a whole symbol's."""
    chunks = [text] if units(text) <= limit else TextSplitter.from_callback(units, limit).chunks(text)
    return [piece for chunk in chunks if (piece := chunk.strip())]


def shortened(text: str, limit: int) -> str:
    """On one line, and with an ellipsis after the last word that fits."""
    text = " ".join(well_formed(text).split())
    if units(text) <= limit:
        return text
    head = text.encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
    return f"{head.rpartition(' ')[0] or pieces(text[: 2 * limit], limit - 1)[0]}…"
