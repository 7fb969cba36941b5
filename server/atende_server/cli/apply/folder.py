"""Reads a business folder, and names the line of each mistake in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from atende_engine.core.errors import Invalid, did_you_mean
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.kinds import Business
from atende_server.cli.apply.source import Place, YamlSource

FILE_NAME = "atende.yaml"
_MISTAKES_SHOWN = 20
_NOT_A_LIST = "must be a list, with a dash before each item, or [] for none"


@dataclass(frozen=True)
class Section:
    key: str
    kind: type[Entry]
    entries: list[Entry]


@dataclass(frozen=True)
class Folder:
    source: YamlSource
    business: Business

    @property
    def sections(self) -> list[Section]:
        return [Section(key, kind, getattr(self.business, key)) for key, kind in _kinds().items()]


def read_folder(
    path: Path, environment: Mapping[str, str], unset: Callable[[Place], str | None] | None = None
) -> Folder:
    file = path if path.is_file() else path / FILE_NAME
    if not file.exists():
        raise Invalid(f"there is no {file}; name the folder that has it, or write one with `atende init`")
    printed = {key: ("file", kind.named_by) for key, kind in _kinds().items()}
    source = YamlSource(file, environment, printed, unset)
    if not source.value:
        raise source.mistake((), "the file is empty")
    try:
        folder = Folder(source, Business.model_validate(source.value, context=file.parent))
    except ValidationError as error:
        mistakes = mistakes_in(source, error, Business)
    else:
        if not (mistakes := [*_repeated_labels(folder), *_blank_lists(folder)][:_MISTAKES_SHOWN]):
            return folder
    raise Invalid("\n".join(mistake.message for mistake in mistakes))


def mistakes_in(source: YamlSource, error: ValidationError, root: type[BaseModel]) -> list[Invalid]:
    """Why a file does not fit `root`, line by line."""
    faults = sorted(error.errors(include_url=False), key=lambda fault: source.line(fault["loc"]))
    return [source.mistake(fault["loc"], _rule(fault, root)) for fault in faults[:_MISTAKES_SHOWN]]


def _kinds() -> dict[str, type[Entry]]:
    annotations = {key: field.annotation for key, field in Business.model_fields.items()}
    return {key: get_args(annotation)[0] for key, annotation in annotations.items() if get_origin(annotation) is list}


def _repeated_labels(folder: Folder) -> Iterator[Invalid]:
    for section in folder.sections:
        first: dict[str, Place] = {}
        for index, entry in enumerate(section.entries):
            place = (section.key, index, entry.named_by)
            if (other := first.setdefault(entry.label, place)) != place:
                yield folder.source.mistake(place, f"the {entry.noun} on line {folder.source.line(other)} has it too")


def _blank_lists(folder: Folder) -> Iterator[Invalid]:
    """A list whose items are all commented out reads as left out, and `actions` left out allows every action."""
    for section in folder.sections:
        for index, entry in enumerate(section.entries):
            for name, field in type(entry).model_fields.items():
                if folder.source.is_blank(place := (section.key, index, name)) and _is_list(field.annotation):
                    yield folder.source.mistake(place, _NOT_A_LIST)


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _rule(fault: ErrorDetails, root: type[BaseModel]) -> str:
    """What is wrong, and never the value: it may be a secret."""
    match fault["type"]:
        case "extra_forbidden":
            known = _keys_at(fault["loc"][:-1], root)
            return "unknown key" + (did_you_mean(str(fault["loc"][-1]).lower(), known) or f"; use {', '.join(known)}")
        case "model_type":
            return f"must hold keys and values ({', '.join(_keys_at(fault['loc'], root))})"
        case "dict_type":
            return "must hold keys and values"
        case "list_type":
            return _NOT_A_LIST
        case "string_type" | "path_type":
            return "has no value" if fault["input"] is None else "must be text; put it in quotes"
        case "bool_type" | "bool_parsing":
            return "must be true or false"
        case "int_type" | "int_parsing" | "int_from_float":
            return "must be a whole number"
        case "float_type" | "float_parsing":
            return "must be a number, such as 0.5"
        case "string_pattern_mismatch":
            return f"must have no spaces or accents, and match {fault['ctx']['pattern']}"
        case "missing":
            return "required"
    return fault["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _keys_at(place: Place, model: type[BaseModel]) -> list[str]:
    for key in place:
        if isinstance(key, str):
            model = next(_models_in(model.model_fields[key].annotation))
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
