"""Finds where an answer says that a person will take over."""

import re
from collections.abc import Iterator

from atende_engine.answers.clauses import clauses, plain
from atende_engine.answers.evidence import Evidence
from atende_engine.answers.vocabulary import pattern

_MAY_HAND_OFF = pattern(r"transf|encaminh|conect|connect|deriv|\b<staff>")
_TO_STAFF = r"(?: <the_person>)?(?: over| through| agora| now)?(?: <toward>)?(?: <whichever>){0,4} <staff>\b"
_NOT_OF_MONEY = r"\b(?! (?:o|a|os|as|um|uma|el|la|los|the) |.{0,6}[$\d])"
_WAYS = [
    rf"<about_to> (?:<adverb> |precisar |need to )?(?:te |lhe |o |a )?(?:<transfer>|<summon>)<to_you>?{_TO_STAFF}",
    r"<about_to> (?:<adverb> |precisar )?"
    rf"(?:(?:te|lhe|o|a) <transfer>|<transfer>(?:<to_you>| <the_person>)){_NOT_OF_MONEY}",
    r"<about_to> transferi(?:r|ndo)(?: agora)?\W*$",
    r"<about_to> (?:fazer|realizar) a transferencia (?:para|do) (?:\w+ )?(?:<staff>|atendimento)",
    rf"(?:te|le|lo|la) (?:voy a |estoy )?(?:transfie?ro|transferir?|transfiriendo|derivo){_NOT_OF_MONEY}",
    rf"(?P<past><transferred>){_TO_STAFF}|(?P<forwarded><forwarded>){_TO_STAFF}",
    rf"(?:transferi|transferindo|transferring|ve transferred|while i transfer) <the_person>{_NOT_OF_MONEY}",
    r"(?:voce|you|usted)(?:'re|'ll| <will_be>| esta sendo| foi| are| have)(?: now| being| be| been){0,2}"
    rf" (?:transferid[oa]|transferred|(?:atendid|encaminhad|direcionad|connecte)\w+{_TO_STAFF})",
    r"(?P<staff><staff>)(?: (?!nao|no )\w+){0,3} (?:<will> (?:(?!not)\w+ ){0,2}(?:<attend>|(?P<later><contact>))"
    r"|<will_attend>|(?P<soon><will_contact>))",
]
_HANDOFF = pattern(rf"\b(?:{'|'.join(_WAYS)})")
_TO_A_NAME = pattern(r"(?i:\b(<passing_you> <toward>) (?:[ao] )?)(?:[DS]ra?\. )?[A-ZÁÉ][a-zà-ú]+")
_OFFER = pattern(r"\b<offering>\b")
_TRANSFER_TOOL = pattern(r"hand_?(?:off|over)|escala|(?:transfer|encaminh|deriv|cham|call|request|connect)\w*?<staff>")
_SENTENCE_END = re.compile(r"((?<=[.!?])(?<!\b[DSM]r\.)(?<!\b[DS]ra\.) +|\n+)")
_HOLD_ON = re.compile(
    r"(?:\W|\b(?:por favor|please|so|solo|just|um|un|a|one|aguarde|aguarda|espere|espera|wait|hold on|hold"
    r"|momento|momentinho|moment|instante|minuto|minute|pouco)\b)*+"
)


def false_handoffs(message: str, evidence: Evidence) -> list[str]:
    actions = [line.partition(" ")[0].lower() for line in (*evidence.done, *evidence.done_earlier)]
    if any(_TRANSFER_TOOL.search(action) for action in actions):
        return []
    return [
        sentence
        for sentence, found in _promises(message)
        # Someone may well get in touch later about what was written down or sent on.
        if not ((actions or evidence.awaits_approval) and (found["later"] or found["soon"] or found["forwarded"]))
        # An earlier handoff bears out that a person will come, but not that one is being called now.
        if not (evidence.awaits_person and (found["staff"] or found["past"] or found["forwarded"]))
    ]


def without_promises(message: str) -> str:
    """Without the sentences which say that a person will take over, and any "one moment" that goes with them."""
    if not any(_promises(message)):
        return message
    pieces = [*_SENTENCE_END.split(message), ""]
    return "".join(
        sentence + gap
        for sentence, gap in zip(pieces[::2], pieces[1::2], strict=True)
        if not (any(_promises(sentence)) or _HOLD_ON.fullmatch(plain(sentence)))
    ).strip()


def _promises(message: str) -> Iterator[tuple[str, re.Match[str]]]:
    text = plain(_TO_A_NAME.sub(r"\1 colega", message))
    return (
        (clause.sentence, found)
        for clause in (clauses(text) if _MAY_HAND_OFF.search(text) else ())
        if not clause.conditional
        for found in _HANDOFF.finditer(clause.text)
        if not clause.denies(found.start()) and not _OFFER.search(clause.text, 0, found.start())
    )
