"""Telling whether two steps ask for the same effect, though a model seldom writes one the same way twice."""

import json
import re
from hashlib import sha256

from atende_engine.core.types import Json
from atende_engine.core.words import words

_REMARK = re.compile(r"(?:motivo|reason|razao|razon|justifica[a-z]+|obs|observa[a-z]+|comentarios?|comments?)")


def fingerprint(action: str, params: Json, notes: Json) -> str:
    return sha256(json.dumps([action, _plain(params), _plain(notes)], sort_keys=True).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, dict):
        given = {name: _plain(each) for name, each in value.items() if each is not None}
        # The same refund with its reason in other words is still the same refund.
        return {name: each for name, each in given.items() if not _REMARK.fullmatch("".join(words(name)))} or given
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return " ".join(str(int(value) if isinstance(value, float) and value.is_integer() else value).casefold().split())
