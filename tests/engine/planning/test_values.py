from datetime import UTC, datetime

import pytest

from atende_engine.planning.examples.values import widened

NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("said", "copied", "whole"),
    [
        ("Cadê o chamado P-7731?", "7731", "P-7731"),
        ("Cadê o chamado P-7731?", 7731, "P-7731"),
        ("é o AB7731, isso, ab7731.", "7731", "AB7731"),
        ("protocolo 2026-00481516", "00481516", "2026-00481516"),
        ("o pedido PED-12-B", "ped-12", "PED-12-B"),
        ("Que dia é depois de amanhã?", "de amanhã", "depois de amanhã"),
        ("Que dia é Depois de Amanhã?", "amanha", "Depois de Amanhã"),
        ("me avise amanhã às 15h", "às 15h", "amanhã às 15h"),
    ],
)
def test_a_part_of_a_code_or_a_date_becomes_the_whole_at_any_depth(said, copied, whole):
    assert widened({"a": copied, "b": [{"c": copied}]}, said, NOW, "pt") == {"a": whole, "b": [{"c": whole}]}


@pytest.mark.parametrize(
    ("said", "copied", "whole", "language"),
    [
        ("para pasado mañana", "mañana", "pasado mañana", "es"),
        ("book day after tomorrow", "tomorrow", "day after tomorrow", "en"),
    ],
)
def test_dates_are_read_in_the_persons_language(said, copied, whole, language):
    assert widened({"a": copied}, said, NOW, language) == {"a": whole}


@pytest.mark.parametrize(
    ("said", "values"),
    [
        ("P-7731 ou Q-7731", ["7731"]),
        ("o 7731, não o P-7731", ["7731", 7731]),
        ("amanhã, e não depois de amanhã", ["amanhã"]),
        ("P-7731", ["731", "P", "p-7731", "", None, True, 7731.0]),
        ("depois de amanhã", ["manhã", "de"]),
        ("o chamado T-1", [1, "{{1.ticket.protocol}}", "o chamado T"]),
        ("Cadê o P-7731?", ["Cliente pergunta pelo 7731"]),
        ("R$ 1.250 por 300ml, de 100-200", [250, "300", 200]),
        ("ana123@example.com", ["123"]),
        ("dia 15 de março de 2027", [2027]),
        ("dia 15 de março", ["15"]),
        ("amanhã às 15:00", ["2026-03-12", "15:00"]),
        ("amanhã às 15:00", ["amanhã", "15:00"]),
        ("agência e conta 1234-56789", ["1234", "56789"]),
    ],
)
def test_anything_else_stays_as_the_model_wrote_it(said, values):
    assert widened({"values": values}, said, NOW, "pt") == {"values": values}
