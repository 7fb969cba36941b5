"""Conditions that a business writes in CEL (https://cel.dev), within limits of size and cost."""

import math
import operator
import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from cel_expr_python import cel
from pydantic import AfterValidator

from atende_engine.core.errors import Invalid

MAX_CHARACTERS = 1000
MAX_LOOPS = 4
MAX_ADDITIONS_WITH_LOOPS = 8
"""The library stops after 10,000 iterations, but a value that doubles in each loop would fill the memory in a few."""

_LOOP = re.compile(r"\b(?:all|exists|exists_one|filter|map)\b")
_STATUS = re.compile(r"^[A-Z_]+: (?:ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$")
_SPELLS_NO_NUMBER = re.compile(r"\s*[+-]?(?:nan(?:\(.*\))?|inf(?:inity)?)\s*", re.IGNORECASE)
_OPERATORS = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul, "_/_": operator.truediv}
_MIXED = [(cel.Type.INT, cel.Type.DOUBLE), (cel.Type.DOUBLE, cel.Type.INT)]
_MIXED_ARITHMETIC = cel.CelExtension(
    "mixed_arithmetic",
    [
        cel.FunctionDecl(
            name, [cel.Overload(f"{name}{n}", cel.Type.DOUBLE, pair, impl=impl) for n, pair in enumerate(_MIXED)]
        )
        for name, impl in _OPERATORS.items()
    ],
)
"""JSON does not tell 20 from 20.0, so `price * quantity` must work whichever each is."""


class ConditionFailed(Invalid):
    """It compiled, but is neither true nor false of these values."""


class Condition:
    def __init__(self, source: str, variables: Collection[str]) -> None:
        if len(source) > MAX_CHARACTERS:
            raise ValueError(f"an expression has at most {MAX_CHARACTERS} characters")
        if (loops := len(_LOOP.findall(source))) > MAX_LOOPS:
            raise ValueError(f"an expression has at most {MAX_LOOPS} of all, exists, exists_one, filter and map")
        if loops and source.count("+") > MAX_ADDITIONS_WITH_LOOPS:
            raise ValueError(f"an expression that goes through a list has at most {MAX_ADDITIONS_WITH_LOOPS} of +")
        types = {name: cel.Type.TIMESTAMP if name == "now" else cel.Type.DYN for name in variables}
        try:
            self._compiled = cel.NewEnv(variables=types, extensions=[_MIXED_ARITHMETIC]).compile(source)
        except RuntimeError as error:
            known = f"; the variables are {', '.join(variables)}" if "undeclared" in str(error) else ""
            raise ValueError(f"is not valid CEL: {_cause(error)}{known}") from None
        self._named = {name for name in variables if re.search(rf"\b{name}\b", source)}
        self._reads_texts_as_numbers = bool(re.search(r"\bdouble\b", source))
        if self._compiled.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("must be true or false, such as a comparison")

    def may_read(self, variable: str) -> bool:
        return variable in self._named

    def holds(self, values: Mapping[str, object]) -> bool:
        values = {name: self._safe(value) for name, value in values.items() if name in self._named}
        try:
            result = self._compiled.eval(data=values)
        except RuntimeError as error:
            raise ConditionFailed(_cause(error)) from None
        if result.type() == cel.Type.BOOL:
            return bool(result.value())
        # The library's own message may quote a value, which may be somebody's data.
        raise ConditionFailed("it met a missing field, or a value of the wrong type")

    def _safe(self, value: object) -> object:
        """NaN is above no limit, so it and the infinities become a text that no number can be compared with."""
        match value:
            case Mapping():
                return {_without_nul(key): self._safe(each) for key, each in value.items()}
            case list():
                return [self._safe(each) for each in value]
            case float() if not math.isfinite(value):
                return "not a number"
            case str() if self._reads_texts_as_numbers and _SPELLS_NO_NUMBER.fullmatch(value):
                return "not a number"
        return _without_nul(value)


@lru_cache(maxsize=4096)
def _compiled(source: str, variables: tuple[str, ...]) -> Condition:
    return Condition(source, variables)


def condition(source: str, variables: Collection[str]) -> Condition:
    return _compiled(source, tuple(variables))


def over(*variables: str) -> AfterValidator:
    """Checks that a text field is a condition over these variables."""

    def compiles(source: str) -> str:
        condition(source, variables)
        return source

    return AfterValidator(compiles)


def _without_nul(value: object) -> object:
    if isinstance(value, str) and "\0" in value:  # The library would read it only as far as that.
        raise ConditionFailed("a text has a NUL character")
    return value


def _cause(error: RuntimeError) -> str:
    return _STATUS.sub("", str(error).partition("\n")[0])
