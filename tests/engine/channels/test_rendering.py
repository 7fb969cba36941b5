import random

import pytest
from pydantic_core import to_json

from atende_engine.channels.conformance import read_reply
from atende_engine.channels.jelou import TurnReply
from atende_engine.channels.rendering import chosen, plain_text, render
from atende_engine.core.language import say

FAMILY = "👨‍👩‍👧‍👦"
LONG = ["Consulta com a Dra. Marina na segunda", "Consulta com a Dra. Marina na terça"]


def wire(message="", options=(), blocks=()):
    return [part.wire() for part in render(message, options, blocks, "pt")]


def test_options_are_choices():
    choices = [{"id": "1", "label": "Sim"}, {"id": "2", "label": "Não"}]
    assert wire("Confirma?", ["Sim", "Não"]) == [{"type": "choices", "text": "Confirma?", "choices": choices}]
    assert plain_text(render("Confirma?", ["Sim", "Não"], (), "pt")) == "Confirma?\n• Sim\n• Não"


def test_long_options_are_listed_whole_with_short_distinct_labels():
    (part,) = wire("Qual?", LONG)
    assert part["text"] == f"Qual?\n\n1. {LONG[0]}\n2. {LONG[1]}" == plain_text(render("Qual?", LONG, (), "pt"))
    assert [choice["label"] for choice in part["choices"]] == ["1. Consulta com a Dra.…", "2. Consulta com a Dra.…"]


def test_an_option_past_the_tenth_is_listed_and_can_be_picked():
    options = [f"Loja {letter}" for letter in "ABCDEFGHIJKL"]
    assert wire("Qual?", options)[0]["text"].endswith("12. Loja L")
    assert chosen("12", options) == "Loja L"


def test_long_text_is_split_at_sentence_ends_and_loses_nothing():
    message = " ".join(f"Esta é a frase de número {n}." for n in range(400))
    texts = [part["text"] for part in wire(message)]
    assert len(texts) == 3
    assert all(text.endswith(".") for text in texts)
    assert " ".join(texts) == message


def test_an_emoji_is_never_split():
    texts = [part["text"] for part in wire(FAMILY * 1000)]
    assert "".join(texts) == FAMILY * 1000
    assert {text.replace(FAMILY, "") for text in texts} == {""}


def test_what_does_not_fit_is_said_to_be_cut_and_the_choices_stay():
    parts = wire("Uma frase. " * 100_000, ["Sim"])
    assert (len(parts), parts[-2]["text"], parts[-1]["type"]) == (20, say("answer_cut", "pt"), "choices")


def test_blocks_become_cards_texts_and_data():
    link = {"label": "Ver", "url": "https://example.com"}
    chart = {"type": "chart", "kind": "bar", "columns": ["mês", "n"], "rows": [["jan", None]]}
    blocks = [
        {"type": "card", "title": "Pedido", "fields": [{"label": "Total", "value": "10"}], "links": [link]},
        {"type": "card", "title": "Links", "links": [link] * 4},
        {"type": "kpi", "label": "Média", "value": 1234.5, "unit": "kg"},
        {"type": "table", "columns": ["ano", "pago", "nota"], "rows": [[2026, True, None]] * 51},
        chart,
    ]
    assert wire(blocks=blocks) == [
        {"type": "card", "title": "Pedido", "body": "Total: 10", "actions": [link]},
        {"type": "text", "text": "Links" + "\nVer: https://example.com" * 4},
        {"type": "text", "text": "Média: 1234,5 kg"},
        {"type": "text", "text": "• ano: 2026; pago: Sim\n" * 50 + "Estas são as primeiras 50 linhas de 51."},
        {"type": "data", "data": chart},
    ]


@pytest.mark.parametrize(
    ("text", "options", "option"),
    [
        (" NAO! ", ["Sim", "Não"], "Não"),
        ("opção 2.", ["Sim", "Não"], "Não"),
        ("2. consulta com a dra...", LONG, LONG[1]),
        ("2", ["2", "3", "4"], "2"),
        ("👎", ["👍", "👎"], "👎"),
        ("avo", ["Avó", "Avô"], None),
        ("Avô", ["Avó", "Avô"], "Avô"),
        *((text, ["Sim", "Não"], None) for text in ("0", "3", "-1", "1,2", "?", "", "sim, mas amanhã")),
    ],
)
def test_a_message_picks_an_option_only_when_it_is_clear(text, options, option):
    assert chosen(text, options) == option


@pytest.mark.parametrize("seed", range(40))
def test_whatever_goes_in_the_reply_is_valid_and_each_button_picks_its_option(seed):
    rng = random.Random(seed)
    atoms = ["a", "ç", " ", "\n", ". ", "🙂", FAMILY, "\ud83d", "\u0301", "\x1f", "\0", "1", "2", "palavra "]

    def text(*sizes):
        return "".join(rng.choices(rng.sample(atoms, rng.randint(1, 5)), k=rng.choice(sizes)))

    def block():
        grid = {"title": text(0, 9), "columns": [text(3), text(3)], "rows": [[text(0, 9, 900), 1.5]] * 3}
        links = [{"label": f"L{text(0, 30)}", "url": "https://example.com"}] * rng.randint(0, 5)
        return rng.choice(
            [
                {"type": "card", "title": f"T{text(0, 70)}", "text": text(0, 900), "links": links},
                {"type": "kpi", "label": text(9), "value": text(9)},
                {"type": "table", **grid},
                {"type": "chart", **grid},
            ]
        )

    options = [text(0, 1, 1, 5, 40) for _ in range(rng.choice([0, 2, 3, 12]))]
    parts = render(text(0, 5, 1000, 9000), options, [block() for _ in range(rng.choice([0, 3, 30]))], "pt")
    reply = TurnReply(status="completed", outputs=parts)
    assert read_reply(to_json(reply.wire())) == reply
    if offered := list(dict.fromkeys(option for option in options if option.strip())):
        assert [chosen(choice.id, options) for choice in parts[-1].choices] == offered[:10]
        assert [chosen(choice.label, options) for choice in parts[-1].choices] == offered[:10]


def test_a_buttons_id_is_never_another_options_text():
    options = ["2", "3", "4"]
    assert [chosen(choice["id"], options) for choice in wire("Quantos?", options)[0]["choices"]] == options
