import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from atende_engine.dates.resolver import likely_language, mentions

TUESDAY = datetime(2026, 3, 10, 10, tzinfo=ZoneInfo("America/Sao_Paulo"))

# Month and day, with the year if it is not 2026; then the time; then "?" if it is ambiguous.
SENTENCES = {
    "pt": {
        "passo aí depois de amanha umas 16h": "03-12 16:00",
        "me lembra daqui a 2 horas": "03-10 12:00",
        "daqui a uma hora e meia": "03-10 11:30",
        "liga às 15h": "03-10 15:00",
        "liga às 9": "03-11 09:00",
        "amanhã às três e meia": "03-11 15:30 ?",
        "amanhã às quinze para as três da tarde": "03-11 14:45",
        "quinze para as 8": "03-11 07:45",
        "amanhã 10 pras 9h": "03-11 08:50",
        "vinte e cinco para as oito da noite": "03-10 19:35",
        "pode ser dez pra uma?": "03-10 12:50 ?",
        "cinco pro meio-dia": "03-10 11:55",
        "dez para a meia-noite": "03-10 23:50",
        "3 minutos para as 20:00": "03-10 19:57",
        "um quarto para as 11 horas": "03-10 10:45",
        "5 pra meia-noite": "03-10 23:55",
        "15 p/ as 8": "03-11 07:45",
        "quero 20 pra 15 de abril": "04-15",
        "10 min antes de 5 de maio": "05-05",
        "dez minutos antes das 9h": "03-11 08:50",
        "amanhã meia hora antes das 8": "03-11 07:30",
        "10 min antes do meio-dia": "03-10 11:50",
        "dá pra ser 8 horas?": "03-11 08:00",
        "tem vaga 16 horas?": "03-10 16:00",
        "amanhã 2 horas de aula": "03-11",
        "dia 15 para as 8": "03-15 08:00",
        "mesa para cinco para as 20h": "03-10 20:00",
        "muda das 10 para as 11": "03-10 10:00, 03-10 11:00 ?",
        "pode ser 7 horas?": "03-11 07:00",
        "que tal 19h": "03-10 19:00",
        "dá pra marcar pra 11 e meia?": "03-10 11:30",
        "16 horas tá bom?": "03-10 16:00",
        "pode ser 15h amanhã?": "03-11 15:00",
        "amanhã leva umas 7 horas": "03-11",
        "leva às 7 horas": "03-11 07:00",
        "amanhã com a Paula às 15h": "03-11 15:00",
        "amanhã às 14h ou às 16h": "03-11 14:00, 03-11 16:00 ?",
        "amanhã das 2 às 4 da tarde": "03-11 14:00",
        "amanhã 2 pessoas": "03-11",
        "dia 20 às 14": "03-20 14:00",
        "do dia 28 de dezembro a 3 de janeiro": "12-28..2027-01-03",
        "dias 10 e 11 de abril": "04-10, 04-11",
        "fecha de segunda a sexta": "03-16..03-20",
        "pode ser terça": "03-17 ?",
        "sexta q vem": "03-13 ?",
        "primeira segunda de abril": "04-06",
        "última sexta do mês": "03-27",
        "semana retrasada": "02-23..03-01",
        "uma semana depois de amanhã": "03-18",
        "vinte e cinco de dezembro de dois mil e vinte e sete": "2027-12-25",
        "nasceu em 9 de julho de 88": "1988-07-09",
        "paguei dia 5": "04-05 ?",
        "vence 05/04": "04-05",
    },
    "es": {
        "mañana en la mañana a las 9": "03-11 09:00",
        "mañana a las 8 menos cuarto de la noche": "03-11 19:45",
        "diez para las ocho de la noche": "03-10 19:50",
        "un cuarto para la una": "03-10 12:45 ?",
        "ocho menos veinte": "03-11 07:40 ?",
        "el 15 para las 8": "03-15 08:00 ?",
        "¿puede ser 19 horas?": "03-10 19:00",
        "llamé anoche": "03-09",
        "dentro de media hora": "03-10 10:30",
        "el primer lunes de mayo": "05-04",
        "del 3 al 9 de junio": "06-03..06-09",
        "los tres próximos días": "03-11..03-13",
        "4 días a partir de mañana": "03-15",
        "a fin de mes": "03-21..03-31 ?",
    },
    "en": {
        "call me in 30 minutes": "03-10 10:30",
        "in 2 hours and 10 minutes": "03-10 12:10",
        "2 months and 3 days ago": "01-07",
        "ten to eight pm": "03-10 19:50",
        "a quarter to 8 tomorrow morning": "03-11 07:45",
        "20 minutes to noon": "03-10 11:40",
        "how about 7 o'clock?": "03-11 07:00 ?",
        "due 3/4/2027": "2027-03-04 ?",
        "a week from Friday": "03-20",
        "the last Friday of next month": "04-24",
        "the second week of May": "05-11..05-17 ?",
        "at six-fifteen on Thursday evening": "03-12 18:15",
        "tonight at 1": "03-11 01:00 ?",
        "Monday to Friday next week": "03-16..03-20",
        "a table for 4 next week": "03-16..03-22",
        "Wednesday the 12th": "03-12 ?",
        "from April to June 2027": "2027-04-01..2027-06-30",
    },
}

NO_DATE = {
    "pt": "preciso da segunda via|a quinta parcela|custa dez reais|quero a segunda|31 de fevereiro|31/04/2026"
    "|sou do Rio de Janeiro|fica na avenida 9 de julho|cpf 123.456.789-00|parcela 2/10|as 3 parcelas|demora 2 horas"
    "|em 3 dias úteis|3/4 de xícara|bom dia 2 pizzas|tenho 30 anos|a viagem leva 7 horas|demora umas 2 horas"
    "|dura 2h30|leva de 2 a 3 horas|pode ser 2 horas de aula|pode ser 3 horas por dia|o atraso pode ser 2 horas"
    "|demora em média 2h30|umas 7 horas de viagem|são 2h30 de voo|pode ser 8 horas semanais|de 8 em 8 horas"
    "|de 15 em 15 dias|chego 2 horas atrasado|dez para 8 pessoas|de cinco para oito|",
    "es": "quiero hablar con Julio|quiero el primero|el 2 de la lista|buenas tardes|el viaje dura 7 horas",
    "en": "may I ask|I sat down|the 2nd floor|at 5 Main St|open 24/7|in 9999 years|version 1.2.10"
    "|five to ten people|from five to ten|it takes 7 hours|we won 10 to 8",
}


def short(mention):
    days = "..".join(dict.fromkeys(str(day).removeprefix("2026-") for day in (mention.start, mention.end)))
    return " ".join(filter(None, [days, mention.time, "?" * mention.ambiguous]))


@pytest.mark.parametrize(
    ("language", "text"), [(language, text) for language in SENTENCES for text in SENTENCES[language]]
)
def test_a_sentence_gives_its_dates(language, text):
    assert ", ".join(map(short, mentions(text, TUESDAY, language))) == SENTENCES[language][text]


@pytest.mark.parametrize(
    ("language", "text"), [(language, text) for language in NO_DATE for text in NO_DATE[language].split("|")]
)
def test_what_only_looks_like_a_date_gives_none(language, text):
    assert mentions(text, TUESDAY, language) == []


def test_a_mention_quotes_the_text_as_it_was_written():
    [mention] = mentions("Olá! 😀 AMANHA\u0303 às 9h, pode?", TUESDAY, "pt")

    assert mention.text == "AMANHA\u0303 às 9h"


def test_hours_from_now_are_real_hours_when_the_clocks_change():
    before_the_change = datetime(2026, 3, 8, 1, tzinfo=ZoneInfo("America/New_York"))

    assert mentions("in 2 hours", before_the_change, "en")[0].time == "04:00"


@pytest.mark.parametrize(
    ("text", "language"),
    [("see you next Friday", "en"), ("nos vemos el viernes", "es"), ("sábado 05/04", "pt"), ("a segunda via", "pt")],
)
def test_the_default_language_holds_unless_the_words_say_otherwise(text, language):
    assert likely_language(text, "pt") == language


@pytest.mark.parametrize("language", SENTENCES)
def test_any_jumble_of_date_words_gives_well_formed_mentions(language):
    words = " ".join([*SENTENCES[language], NO_DATE[language], "0 00 99 9999 0/0 25:61 0th 31/12/9999 - , ²"]).split()
    chance = random.Random(1)
    for _ in range(300):
        text = " ".join(chance.choices(words, k=8))
        for mention in mentions(text, TUESDAY, language):
            assert mention.start <= mention.end, text
            assert mention.text, text
