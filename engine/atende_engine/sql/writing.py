"""A model writes the SQL for a question."""

import re
from collections.abc import Sequence
from datetime import date

from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted
from atende_engine.models.chat import ChatModel
from atende_engine.sql.copies import SourceTable, SqlColumn
from atende_engine.sql.query import identifier
from atende_engine.sql.worker import folded

COLUMNS_SHOWN = 60
VALUES_SHOWN = 30

_OTHER_NAMES = {
    "leads": "clientes contatos contactos pessoas personas customers people quem quién who",
    "tickets": "chamados protocolos reclamações solicitações ocorrências reclamos incidencias",
    "conversations": "conversas conversaciones atendimentos chats",
    "messages": "mensagens mensajes",
}


class WrittenSql(ModelReply):
    sql: str


def likeliest(sources: Sequence[SourceTable], question: str, model: ChatModel) -> list[SourceTable]:
    """The tables that share most words with the question, since each one shown costs time and attention."""
    asked = _stems(question)

    def score(source: SourceTable) -> int:
        name = _stems(f"{source.name} {_OTHER_NAMES.get(source.name, '')}")
        columns = " ".join(f"{column.name} {column.values}" for column in source.columns)
        return 3 * len(asked & name) + len(asked & _stems(f"{source.description} {columns}"))

    # A person's name in a question matches no word, and almost any table can be joined to its leads.
    ranked = sorted(sources, key=lambda source: (-score(source), source.name != "leads"))
    return ranked[: model.profile.tables_shown]


def outline(source: SourceTable, columns: Sequence[SqlColumn]) -> str:
    """`orders(item, total REAL, state 'paid'|'late')`, and what the table is for."""
    shown = ", ".join(map(_column, columns[:COLUMNS_SHOWN]))
    purpose = f" -- {quoted(clipped(source.description, 120))}" if source.description else ""
    return f"{_name(source.name)}({shown}){purpose}"


def briefing(outlines: Sequence[str], today: date, question: str) -> str:
    return "\n".join([*outlines, f"Today: {today:%A} {today}", f"Question: {quoted(question)}"])


def with_fault(briefing: str, sql: str, fault: str) -> str:
    return f"{briefing}\nThis failed: {quoted(sql)}\nError: {quoted(fault)}\nWrite it another way."


async def write_sql(model: ChatModel, briefing: str) -> str:
    return (await ask(model, WrittenSql, prompt_text(__package__, "writing"), briefing)).sql


def _column(column: SqlColumn) -> str:
    values = "|".join(_literal(value) for value in column.values[:VALUES_SHOWN])
    return f"{_name(column.name)} {values or column.type.removeprefix('TEXT')}".rstrip()


def _literal(value: object) -> str:
    return "'" + quoted(value)[1:-1].replace("'", "''") + "'" if isinstance(value, str) else quoted(value)


def _name(name: str) -> str:
    return name if name.isidentifier() else identifier(quoted(name)[1:-1])


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:5] for word in re.findall(r"[^\W_]{3,}", folded(text))}
