"""Gives a CPF, a CNPJ or a CEP back the zeros that a spreadsheet dropped when it took it for a number."""

from collections.abc import Callable, Iterable

from stdnum.br import cnpj, cpf

_LENGTHS = {"cpf": 11, "cnpj": 14, "cep": 8}
_CHECKS: dict[str, Callable[[str], bool]] = {"cpf": cpf.is_valid, "cnpj": cnpj.is_valid}
_ANY_DOCUMENT = {"documento", "doc", "document", "legal"}


def kinds_of_code(field: str, texts: Iterable[str]) -> list[str]:
    """Those that a column holds, by its name. Under a vague name, every number's check digits must agree."""
    words = field.split("_")
    if named := [kind for kind in _LENGTHS if kind in words or (kind in _CHECKS and "cpfcnpj" in words)]:
        return named
    if _ANY_DOCUMENT.isdisjoint(words):
        return []
    digits = [text for text in texts if text.isdecimal()]
    is_proven = any(len(text) > 9 for text in digits) and all(_checked(text, _CHECKS) for text in digits)
    return list(_CHECKS) if is_proven else []


def with_zeros(text: str, kinds: list[str]) -> str:
    if not text.isdecimal() or (len(text) == _LENGTHS[kinds[0]] and len(kinds) == 1):
        return text
    lengths = (_LENGTHS[kind] for kind in kinds if 0 <= _LENGTHS[kind] - len(text) <= 2)
    return _checked(text, kinds) or text.zfill(next(lengths, 0))


def _checked(digits: str, kinds: Iterable[str]) -> str | None:
    whole = ((kind, digits.zfill(_LENGTHS[kind])) for kind in kinds if kind in _CHECKS)
    return next((code for kind, code in whole if _CHECKS[kind](code)), None)
