"""Finds where an answer says that a person will take over."""

from atende_engine.answers.clauses import clauses, plain
from atende_engine.answers.evidence import Evidence
from atende_engine.answers.vocabulary import pattern

_MAY_HAND_OFF = pattern(r"transf|encaminh|conect|connect|deriv|\b<staff>")
_HANDOFF = pattern(
    r"\b(?:(?:te |lhe |le |lo |la )?<about_to> (?:\w+ )?(?:(?:te|lhe|o|a) <transfer>(?! (?:o|a|os|as|um|uma|el|la) |.{0,9}\d)"
    r"|<transfer>(?:-?(?:l[oae]|te)| <the_person>)\b(?! (?:o|a|os|as|el|la|the) |.{0,4}\$)|transferi(?:r|ndo)\W*$"
    r"|(?:<transfer>|<summon>)\S*(?: \S+){0,4} <staff>\b)"
    r"|(?:te|le|lo|la) (?:voy a |estoy )?(?:transfier|transferi|deriv)\w*(?! (?:o|a|el|la|los) (?!<staff>)|.{0,9}\d)\b"
    r"|<transferred>(?: \S+){0,4} <staff>\b|(?:transferi|transferindo|transferring|ve transferred) <the_person>\b"
    r"|(?:voce|you|usted)(?:'re|'ll| sera| esta sendo| vai ser| foi| are| will| have)(?: now)?(?: being| be| been)?"
    r" (?:transferid|transferred|encaminhad|direcionad\w+ (?:a|para) (?:\w+ )?<staff>|connected)"
    r"|<staff>(?: \w+){0,3} (?:<will> (?:\w+ ){0,2}(?:<attend>|(?P<later><contact>))|<will_attend>|(?P<soon><will_contact>)))"
)
_OFFER = pattern(r"\b<offering>\b")
_TRANSFER_TOOL = pattern(r"hand_?(?:off|over)|escala|(?:transfer|encaminh|deriv|cham|call|request|connect)\w*?<staff>")


def false_handoffs(message: str, evidence: Evidence) -> list[str]:
    text = plain(message)
    if not _MAY_HAND_OFF.search(text):
        return []
    effects = [line.partition(" ")[0].lower() for line in (*evidence.done, *evidence.done_earlier)]
    if any(_TRANSFER_TOOL.search(action) for action in effects):
        return []
    return [
        clause.sentence
        for clause in clauses(text)
        if not clause.conditional
        for found in _HANDOFF.finditer(clause.text)
        if not clause.denies(found.start()) and not _OFFER.search(clause.text, 0, found.start())
        if not {"nao", "not", "no"} & set(found[0].split()[:-2])
        # Someone may well get in touch later about what was written down, or forwarded.
        if not (effects and (found["later"] or found["soon"] or found[0].startswith(("encaminhei", "repassei"))))
    ]
