"""Tells a figure that is reported from a picture, which code cannot read, from one that is stated as a fact."""

from atende_engine.answers.clauses import LONGEST_CLAUSE
from atende_engine.answers.figures import Figure
from atende_engine.answers.vocabulary import pattern

_PICTURE = pattern(r"\b<picture>\b")
_OWN_CLAIM = pattern(r"\b<own_claim>\b")
# The comma of "Na foto, o valor é…" parts nothing.
_OPENING = pattern(r"(?:^|(?<=[.!?\n]))(\W{0,4}<according_to> (?:\w+ ){0,2}<picture>(?: que \w+ \w+)?),")
_BREAK = pattern(r"[!?;\n\u2014]|[.,](?!\w)| - |\b<but>\b|\b(?:e|y|and) <new_subject>\b")


def is_reported(figure: Figure, text: str) -> bool:
    """Whether its own clause names the picture, and neither charges nor asks for anything. The text is folded."""
    if figure.needs[0][0] == "address":
        return False
    before = _BREAK.split(_OPENING.sub(r"\1", text[max(0, figure.start - LONGEST_CLAUSE) : figure.start]))[-1]
    after = _BREAK.split(text[figure.end : figure.end + LONGEST_CLAUSE])[0]
    return bool(_PICTURE.search(f"{before} {after}")) and not _OWN_CLAIM.search(f"{before} {after}")
