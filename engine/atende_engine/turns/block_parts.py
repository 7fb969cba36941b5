"""Visual blocks as the parts that a chat can show."""

import json

from atende_engine.language import Language, say
from atende_engine.shapes import Json
from atende_engine.turns.contract import (
    MAX_BODY,
    MAX_CARD_ACTIONS,
    MAX_LABEL,
    MAX_TITLE,
    CardAction,
    CardPart,
    DataPart,
    Part,
)
from atende_engine.turns.lengths import shortened, units, well_formed

MAX_ROWS = 50
MAX_CHART_CHARACTERS = 32_000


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
