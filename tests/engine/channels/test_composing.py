import random
import re

import pytest

from atende_engine.channels.connectors.composing import Limits, Message, compose
from atende_engine.channels.jelou import CardAction, CardPart, Choice, ChoicesPart, DataPart, MediaPart, TextPart
from atende_engine.channels.lengths import units
from atende_engine.channels.rendering import chosen, render

WHATSAPP = Limits(buttons=3, rows=range(1, 11), caption=1024)
TEXT_ONLY = Limits()
PHOTO = "https://example.com/a.png"
LONG = ["Consulta de rotina com a doutora Helena", "Consulta de retorno com o doutor Paulo"]


def asking(options, limits, message="Qual?"):
    return compose(render(message, options, (), "pt"), limits, "pt")


def test_texts_cards_and_a_question_are_one_message():
    card = CardPart(title="Banho", body="R$ 60", actions=[CardAction(label="Ver", url="https://example.com")])
    parts = [TextPart(text="Oi!"), DataPart(data={"a": 1}), card, *render("Quer?", ["Sim", "Não"], (), "pt")]
    [message] = compose(parts, WHATSAPP, "pt")
    assert message.text == "Oi!\n\nBanho\nR$ 60\nVer: https://example.com\n\nQuer?"
    assert [button.label for button in message.buttons] == ["Sim", "Não"]


@pytest.mark.parametrize("options", [list("abcd"), ["Quinta-feira, às 14h30", "Sexta"]])
def test_what_does_not_fit_on_buttons_is_a_list(options):
    [message] = asking(options, WHATSAPP)
    assert ([row.label for row in message.rows], message.buttons) == (options, ())


@pytest.mark.parametrize("options", [["Sim", "Não"], LONG, [f"Dia {n}" for n in range(11, 24)]])
def test_written_choices_are_listed_once_and_each_number_picks_its_line(options):
    [message] = asking(options, TEXT_ONLY)
    listed = re.findall(r"^(\d+)\. (.*)", message.text, re.MULTILINE)
    assert [option for _, option in listed] == [chosen(number, options) for number, _ in listed] == options


def test_options_that_are_numbers_get_no_numbers():
    assert asking(["2", "3", "4"], TEXT_ONLY) == [Message("Qual?\n\n• 2\n• 3\n• 4")]


def test_a_shortened_label_still_names_its_option():
    [message] = asking(LONG, WHATSAPP)
    assert [chosen(choice.label, LONG) for choice in message.buttons or message.rows] == LONG


def test_choices_that_a_platform_would_refuse_are_written():
    twins = ChoicesPart(choices=[Choice(id="a", label="Sim"), Choice(id="a", label="Não")])
    assert compose([twins], WHATSAPP, "en") == [Message("Choose an option:\n\n1. Sim\n2. Não")]


def test_buttons_do_not_cost_a_second_message():
    [message] = asking(["Sim", "Não"], WHATSAPP, "Uma frase. " * 150)
    assert message.text.endswith("1. Sim\n2. Não")


def test_long_text_is_cut_between_paragraphs():
    first, second = "Uma frase. " * 300 + "Fim.", "Outra frase. " * 200 + "Fim."
    assert compose([TextPart(text=first), TextPart(text=second)], WHATSAPP, "pt") == [Message(first), Message(second)]


def test_text_around_a_picture_is_its_caption_and_audio_takes_none():
    before, after = TextPart(text="Veja"), TextPart(text="Gostou?")
    [picture] = compose([before, MediaPart(url=PHOTO, media_type="image/png"), after], WHATSAPP, "pt")
    assert (picture.kind, picture.text) == ("image", "Veja\n\nGostou?")
    spoken = compose([before, MediaPart(url=PHOTO, media_type="audio/ogg"), after], WHATSAPP, "pt")
    assert [message.text for message in spoken] == ["Veja", "", "Gostou?"]


def test_a_file_is_a_link_where_none_can_be_sent():
    part = MediaPart(url=PHOTO, media_type="image/png", caption="Mapa")
    assert compose([part], TEXT_ONLY, "pt") == [Message(f"Mapa\n{PHOTO}")]


def test_no_word_is_lost_and_no_limit_passed():
    rng = random.Random(1)
    limits = Limits(text=200, body=60, buttons=3, rows=range(4, 11), caption=40)
    for _ in range(200):
        texts = [" ".join(f"p{n}w{at}🙂" for at in range(rng.randint(1, 60))) for n in range(rng.randint(1, 4))]
        choices = [Choice(id=str(n), label="x" * rng.randint(1, 23) + str(n)) for n in range(rng.randint(1, 5))]
        kinds = [
            lambda text: TextPart(text=text),
            lambda text: MediaPart(url=PHOTO, media_type="image/png", caption=text),
            lambda text: CardPart(title="T", body=text, image_url=PHOTO),
            lambda text, choices=choices: ChoicesPart(text=text, choices=choices),
        ]
        messages = compose([rng.choice(kinds)(text) for text in texts], limits, "pt")
        assert re.findall(r"p\d+w\d+🙂", " ".join(each.text for each in messages)) == " ".join(texts).split()
        for each in messages:
            assert units(each.text) <= (40 if each.file_url else 60 if each.buttons or each.rows else 200)
            assert all(units(button.label) <= 20 for button in each.buttons)
