"""Finds where an answer says that a request was approved, while it still waits."""

import re

from atende_engine.answers.clauses import clauses, plain
from atende_engine.answers.evidence import Evidence

_APPROVED = re.compile(
    r"\b(?:apro[vb](?:ou|aram|aron|amos)|(?:foi|foram|esta|fue|ha|han|ha sido) (?:ja |ya )?apro[vb]ad[oa]s?"
    r"|(?:was|were|has|have|been|is|team|staff) (?:already )?approved)\b"
)


def false_approvals(message: str, evidence: Evidence) -> list[str]:
    if not evidence.awaits_approval or evidence.done:
        return []
    claimed = [
        clause.sentence
        for clause in clauses(plain(message))
        if not clause.conditional and (found := _APPROVED.search(clause.text)) and not clause.denies(found.start())
    ]
    # It may be of an earlier request, or of a payment.
    results = (plain(result) for result in evidence.results)
    is_shown = claimed and (
        any(_APPROVED.search(plain(text)) for text in evidence.texts)
        or any(re.search(r"apro[vb]ad|approved", result) for result in results)
    )
    return [] if is_shown else claimed
