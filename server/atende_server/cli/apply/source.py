"""A YAML file as plain values that remember their lines."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import yaml

from atende_engine.core.errors import Invalid, field_path
from atende_engine.core.types import MAX_DEPTH
from atende_engine.uploads.decoding import decoded
from atende_server.cli.apply.syntax import explained

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000
"""Counted with aliases expanded, since a few lines of them can stand for billions."""

Place = tuple[str | int, ...]

_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}|\$\{")
# Only JSON's numbers and YAML 1.2's words have a type, so that `no`, `007` and `18:30` stay as written.
_TYPED = re.compile(r"true|True|TRUE|false|False|FALSE|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_NOTHING = ("", "~", "null", "Null", "NULL")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}
_LEADING_FIELD = re.compile(r"(?:config\.|content: )?(?P<path>\w+(?:\.\w+|\[\d+\])*):? (?P<rule>.*)", re.DOTALL)


class YamlSource:
    """Reads `file`, filling each `${VARIABLE}` from `environment`, except in each list's `printed` fields.

    With no environment, `${` is text like any other. `unset` may give a value for a place whose variable is not set.
    """

    def __init__(
        self,
        file: Path,
        environment: Mapping[str, str] | None,
        printed: Mapping[str, Collection[str]],
        unset: Callable[[Place], str | None] | None = None,
    ) -> None:
        self._unset = unset
        self._file = file
        self._environment = environment
        self._printed = printed
        self._lines: dict[Place, int] = {(): 1}
        self._written: dict[Place, str] = {}
        self._values_left = MAX_VALUES
        root = self._parse(self._text())
        self.value = self._value(root, ()) if root else None

    def written(self, place: Place) -> str:
        """A value as the file has it, so with no secret filled in."""
        return self._written[place]

    def is_blank(self, place: Place) -> bool:
        """Whether the file has its key, and nothing after that."""
        return self._written.get(place) == ""

    def line(self, place: Place) -> int:
        """The line of `place`, or of the closest thing around it."""
        return self._lines.get(place) or self.line(place[:-1])

    def mistake(self, place: Place, rule: str) -> Invalid:
        return self._mistake_at(self.line(place), f"{field_path(place)}: {rule}" if place else rule)

    def refusal(self, place: Place, message: str) -> Invalid:
        """What the server said of the entry at `place`, on the line of the field that it names, if the file has it."""
        if found := _LEADING_FIELD.fullmatch(message):
            keys = (int(key) if key.isdecimal() else key for key in re.findall(r"\w+", found["path"]))
            if (field := (*place, *keys)) in self._lines:
                return self.mistake(field, found["rule"])
        return self.mistake(place, message)

    def _mistake_at(self, line: int, message: str) -> Invalid:
        return Invalid(f"{self._file}, line {line}: {message}")

    def _text(self) -> str:
        try:
            with self._file.open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise Invalid(f"{self._file}: {error.strerror}") from None
        if len(data) > MAX_BYTES:
            raise Invalid(f"{self._file}: is over 1 MiB; put long texts in files beside it")
        try:
            return decoded(data)
        except Invalid:
            raise Invalid(f"{self._file}: is not text; save it as UTF-8") from None

    def _parse(self, text: str) -> yaml.Node | None:
        try:
            root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line, problem = explained(error, text)
            raise self._mistake_at(line, f"not valid YAML: {problem}") from None
        except yaml.reader.ReaderError as error:
            raise self._mistake_at(text.count("\n", 0, error.position) + 1, "has a control character") from None
        except RecursionError:
            raise Invalid(f"{self._file}: goes more than {MAX_DEPTH} levels deep") from None
        return root

    def _value(self, node: yaml.Node, place: Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._values_left -= 1
        if len(place) > MAX_DEPTH or self._values_left < 0:
            raise self._mistake_at(self.line(place), f"goes past {MAX_DEPTH} levels or {MAX_VALUES} values")
        if node.tag not in _TAGS:
            raise self.mistake(place, "YAML tags are not read; put a value that starts with ! in quotes")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        return self._mapping(node, place)

    def _mapping(self, node: yaml.Node, place: Place) -> dict[str, object]:
        values: dict[str, object] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._mistake_at(line, "a key must be a word; put a value with { or [ in quotes")
            inner = (*place, key.value)
            if key.value in values:
                raise self._mistake_at(line, f"{field_path(inner)}: is already on line {self.line(inner)}")
            self._lines[inner] = line
            values[key.value] = self._value(value, inner)
        return values

    def _scalar(self, node: yaml.ScalarNode, place: Place) -> object:
        self._written[place] = text = node.value
        if node.style is None and text in _NOTHING:
            return None
        if node.style is None and _TYPED.fullmatch(text):
            return json.loads(text.lower())
        if (environment := self._environment) is None:
            return text
        return _VARIABLE.sub(lambda found: self._filled(found, place, environment), text)

    def _filled(self, found: re.Match[str], place: Place, environment: Mapping[str, str]) -> str:
        if found[0] == "$${":
            return "${"
        if not (name := found[1]):
            raise self.mistake(place, "write a variable as ${NAME}, or $${ for the characters themselves")
        if len(place) == 3 and place[2] in self._printed.get(str(place[0]), ()):
            raise self.mistake(place, "is printed, so it cannot come from the environment")
        if not (value := environment.get(name) or (self._unset and self._unset(place))):
            raise self.mistake(place, f"the environment variable {name} is not set")
        return value
