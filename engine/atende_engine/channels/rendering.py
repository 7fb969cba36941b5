"""Between an agent's words or blocks and a reply's parts: what is shown, and which option was picked."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from atende_engine.channels.jelou import (
    MAX_BODY,
    MAX_CARD_ACTIONS,
    MAX_CHOICES,
    MAX_LABEL,
    MAX_OUTPUTS,
    MAX_TEXT,
    MAX_TITLE,
    CardAction,
    CardPart,
    Choice,
    ChoicesPart,
    DataPart,
    MediaPart,
    Part,
    TextPart,
)
from atende_engine.channels.lengths import pieces, shortened, units, well_formed
from atende_engine.core.language import Language, say
from atende_engine.core.types import Json

MAX_ROWS = 50
MAX_CHART_CHARACTERS = 32_000

_MORE_THAN_FITS = 2 * MAX_OUTPUTS * MAX_TEXT
_POSITION = re.compile(r"(?:(?:opcao|opcion|option|numero|number) )?([0-9]{1,4})")


def shown(block: Json, language: Language) -> Part | str:
    """A part, or the text that says the same where no part can hold it."""
    if block["type"] == "card":
        return _card(block)
    if block["type"] == "kpi":
        return f"{block['label']}: {_cell(block['value'], language)} {block.get('unit') or ''}"
    if block["type"] == "chart" and len(data := json.dumps(block, ensure_ascii=False)) <= MAX_CHART_CHARACTERS:
        return DataPart(data=json.loads(well_formed(data)))
    return _table(block, language)


def _card(card: Json) -> Part | str:
    facts = [f"{fact['label']}: {fact['value']}" for fact in card.get("fields", ())]
    title, body = well_formed(card["title"]), well_formed("\n".join([card.get("text") or "", *facts])).strip()
    links = card.get("links", ())
    if units(title) > MAX_TITLE or units(body) > MAX_BODY or len(links) > MAX_CARD_ACTIONS:
        return "\n".join(filter(None, [title, body, *(f"{link['label']}: {link['url']}" for link in links)]))
    actions = [CardAction(label=shortened(link["label"], MAX_LABEL), url=link["url"]) for link in links]
    return CardPart(title=title, body=body or None, actions=actions)


def _table(table: Json, language: Language) -> str:
    """A line for each row, since columns do not line up in a chat."""
    columns, rows = table["columns"], table["rows"]
    lines = [table.get("title") or ""]
    for row in rows[:MAX_ROWS]:
        cells = (
            f"{name}: {_cell(cell, language)}" for name, cell in zip(columns, row, strict=True) if cell is not None
        )
        lines.append(f"• {'; '.join(cells)}")
    if len(rows) > MAX_ROWS:
        lines.append(say("rows_cut", language, shown=MAX_ROWS, total=len(rows)))
    return "\n".join(lines)


def _cell(value: object, language: Language) -> str:
    if isinstance(value, bool):
        return say("yes" if value else "no", language)
    if isinstance(value, float):
        return f"{value:.15g}".replace(".", "." if language == "en" else ",")
    return str(value)


def render(message: str, options: Sequence[str], blocks: Sequence[Json], language: Language) -> list[Part]:
    """Always within the contract's limits. If something has to be left out, a part says so."""
    message, options = well_formed(message).strip(), _offered(options)
    last: list[Part] = []
    if options:
        labels, is_numeric = _labels(options), has_misleading_number(options)
        if labels != options:
            lines = (f"{'•' if is_numeric else f'{n}.'} {option}" for n, option in enumerate(options, 1))
            message = well_formed("\n".join([message, "", *lines])).strip()
        choices = [Choice(id=label if is_numeric else str(n), label=label) for n, label in enumerate(labels, 1)]
        prompt = say("choose", language)
        if message and units(message) <= MAX_BODY:
            prompt, message = message, ""
        last.append(ChoicesPart(text=prompt, choices=choices))
    room = MAX_OUTPUTS - len(last)
    parts = list(islice(_parts(message, blocks, language), room + 1))
    if len(parts) > room:
        parts[room - 1 :] = [TextPart(text=say("answer_cut", language))]
    return parts + last


def plain_text(parts: Sequence[Part]) -> str:
    """What a person reads in the parts. Data is for programs, and is left out."""
    return "\n\n".join(text for part in parts if (text := "\n".join(filter(None, _lines(part)))))


def chosen(text: str, options: Sequence[str]) -> str | None:
    """The option that a message is, or whose label it is, or else whose number. None if it could be two."""
    options, said = _offered(options), _folded(text)
    named = [*zip(options, options, strict=True), *zip(_labels(options), options, strict=False)]
    matches = {option for name, option in named if name == text.strip()}
    matches = matches or {option for name, option in named if said and _folded(name) == said}
    if matches:
        return matches.pop() if len(matches) == 1 else None
    position = _POSITION.fullmatch(said)
    return options[int(position[1]) - 1] if position and 1 <= int(position[1]) <= len(options) else None


def _parts(message: str, blocks: Sequence[Json], language: Language) -> Iterator[Part]:
    yield from _texts(message, language)
    for block in blocks:
        part = shown(block, language)
        yield from _texts(part, language) if isinstance(part, str) else [part]


def _texts(text: str, language: Language) -> list[Part]:
    notice = [say("answer_cut", language)] if len(text) > _MORE_THAN_FITS else []
    return [TextPart(text=piece) for piece in pieces(well_formed(text[:_MORE_THAN_FITS]), MAX_TEXT) + notice]


def _offered(options: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(option for option in options if option.strip()))


def _labels(options: Sequence[str]) -> list[str]:
    """For the options that get a button: themselves if they all fit, or else their numbers and first words."""
    first = list(options[:MAX_CHOICES])
    if all(shortened(option, MAX_LABEL) == option for option in first):
        return first
    return [f"{n}. {shortened(option, MAX_LABEL - len(f'{n}. '))}" for n, option in enumerate(first, 1)]


def has_misleading_number(options: Sequence[str]) -> bool:
    """Among 2, 3 and 4 guests, "2" is not the second option, so positions can be neither shown nor ids."""
    positions = {str(n) for n in range(1, len(options) + 1)}
    return any(said != str(n) and said in positions for n, said in enumerate(map(_folded, options), 1))


def _folded(text: str) -> str:
    """Without case, accents or punctuation. A minus sign stays."""
    text = re.sub(r"(?<!\w)-(?=\d)", "\N{MINUS SIGN}", unicodedata.normalize("NFKD", text).casefold())
    kinds = ((char, unicodedata.category(char)[0]) for char in text)
    return " ".join("".join(" " if kind == "P" else char for char, kind in kinds if kind != "M").split())


def _lines(part: Part) -> list[str | None]:
    match part:
        case TextPart():
            return [part.text]
        case ChoicesPart():
            is_listed = all(choice.label.startswith(f"{choice.id}. ") for choice in part.choices)
            return [part.text, *(f"• {choice.label}" for choice in part.choices if not is_listed)]
        case CardPart():
            actions = (
                f"{action.label}: {action.url}" if action.url else f"• {action.label}" for action in part.actions
            )
            return [part.title, part.body, *actions]
        case MediaPart():
            return [part.caption, part.url]
    return []
