from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atende_engine.answers.checks import faults
from atende_engine.answers.evidence import Evidence, Words

PRICES = "Corte R$ 70, barba R$ 40, escova R$ 55, frete R$ 15, kit R$ 199,90. Pix dá 10% de desconto. Em até 3x."
FLIGHTS = (
    'air.search_direct_flight [{"flight_number": "HAT170", "date": "2024-05-20", "scheduled_departure_time_est": '
    '"14:00:00", "scheduled_arrival_time_est": "01:30:00+1", "prices": {"economy": 122, "business": 471}}, '
    '{"flight_number": "HAT022", "prices": {"economy": 157, "business": 389}, "available_seats": {"economy": 9}}] '
    '{"reservation_id": "ZFA04Y", "payment_id": "credit_card_4421486", "amount": 500, "bag_fee": 50, "insurance": 30}'
)


@pytest.mark.parametrize(
    ("message", "source"),
    [
        ("Fica R$ 1.234,50.", '{"preco": 1234.5}'),
        ("Fica R$1.234,50.", "It is $1,234.50"),
        ("Custa **R$ 70,00**.", "Corte: 70 reais"),
        ("Custa 70 reais.", "| Corte | 70 |"),
        ("Custa R$ 250.", "duzentos e cinquenta reais"),
        ("Custa R$ 1,5 mil.", '{"valor": "1500.00"}'),
        ("Custa R$ 70.", '{"price_cents": 7000}'),
        ("De R$ 45 a R$ 70.", '{"precos":[45,70]}'),
        ("Entre R$ 100 e R$ 200.", "R$ 100-200"),
        ("A diferença é R$ 16,23.", '{"difference": -16.230000000000018}'),
        ("Custa R$ 90.", "Limpeza R$90/sessão"),
        ("Custa R$ 70.", '{"texto": "Corte:\\n70"}'),
        ("Custa R$ 45.", "Serviços a partir das 8h. Corte 45"),
        ("Às 14h.", '{"hora": "14:00"}'),
        ("Às 14:00.", "at 2 PM"),
        ("Às 2 da tarde.", "14h00"),
        ("Às 14h30min.", "2:30 p.m."),
        ("Das 8h às 18h.", "Abrimos das 8 às 18."),
        ("Das 08:00 às 18:00.", "seg-sex 8-18h"),
        ("Das 08:00 às 18:00.", "seg-sex 08:00-18:00"),
        ("Das 8h às 12h.", "8h-12h"),
        ("Fechamos às 12h.", "até o meio-dia"),
        ("Dura 1h30.", '{"duracao_minutos": 90}'),
        ("Avise com 24h de antecedência.", "um dia antes"),
        ("Avise com 48h de antecedência.", "48 horas antes"),
        ("Dia 12/03.", "12 de março"),
        ("Em 12 de março de 2026.", "March 12"),
        ("Em 12/03/26.", '{"data": "2026-03-12"}'),
        ("Em 1º de abril.", "2026-04-01"),
        ("No dia 12.", "2026-03-12"),
        ("Nos dias 12 e 13 de março.", "2026-03-12 2026-03-13"),
        ("Dia 11/03 às 22h30.", '{"inicio": "2026-03-12T01:30:00Z"}'),
        ("Dia 12/03 às 14h.", '{"inicio": "2026-03-12T14:00:00-03:00"}'),
        ("Vence todo dia 15.", '{"dia_vencimento": 15}'),
        ("Hoje é 10/03/2026.", ""),
        ("Cartão final 4336.", "5555444433334336"),
        ("Cartão **** 4336.", '{"last_four": "4336"}'),
        ("Pedido #1002.", '{"id": 1002}'),
        ("Pedido 1002.", '{"id": "PED-1002"}'),
        ("Protocolo P-7731.", "p7731"),
        ("Ligue (11) 98765-4321.", '{"telefone": "+5511987654321"}'),
        ("Ligue +55 11 98765-4321.", "(11) 98765-4321"),
        ("Ligue 3333-4444.", "(11) 3333-4444"),
        ("Ligue 0800 123 4567.", "0800-123-4567"),
        ("CEP 01310-100, CPF 123.456.789-09.", "01310100 12345678909"),
        ("Av. Paulista, 1.578.", "Avenida Paulista 1578"),
        ("Escreva para Ana@Loja.com.br.", "ana@loja.com.br"),
        ("Veja [aqui](https://loja.com/trocas).", "Em loja.com/trocas."),
        ("Use o cupom BEMVINDO.", "cupom: bemvindo"),
        ("Em até 7 dias úteis.", "sete dias úteis"),
        ("Em 5-7 dias úteis.", "de 5 a 7 dias"),
        ("Tem 15% de desconto.", '{"desconto": 0.15}'),
        ("1. Corte\n2. Barba\nTemos 3 opções, 100% naturais, com B12. Em emergência, ligue 192.", ""),
        ("Qual a sua data de nascimento (ex.: 25/12/1990)?", ""),
    ],
)
def test_a_figure_passes_however_its_source_spells_it(check, message, source):
    assert not check(message, texts=source)


@pytest.mark.parametrize(
    ("message", "source"),
    [
        ("Custa R$ 45,00.", "Corte R$ 70"),
        ("Custa 45.", "Corte R$ 70"),
        ("Custa quarenta e cinco reais.", "Corte R$ 70"),
        ("Custa R$ 70,50.", "Corte R$ 70, barba R$ 50"),
        ("Custa R$ 45,00.", "às 10:45"),
        ("Custa R$ 45,00.", "2026-03-12T10:45:45.045Z"),
        ("Custa R$ 45,00.", "d22d1a22-45ab-4045-0045-a45a45a45a45"),
        ("Custa R$ 45,00.", "00000045-45ab-4045-0045-a45a45a45a45"),
        ("Custa R$ 45,00.", '{"id": 45, "clienteId": 45, "duracao_minutos": 45, "quantity": 45}'),
        ("Custa R$ 45,00.", "(45) 99999-0045"),
        ("Custa R$ 45,00.", "45 minutos, 45 dias, 45%, pedido 45"),
        ("Custa R$ 12,00.", "12/03 ou 12 de março"),
        ("Custa R$ 1,23.", "R$ 1.230"),
        ("Às 15h.", "14:00, dia 15/03, R$ 15"),
        ("Às 14h30.", "14:00 e 15:30"),
        ("Às 2h.", "14:00"),
        ("Dia 13/03.", "2026-03-12 13:03"),
        ("Dia 03/12.", "2026-03-12"),
        ("Dia 12/03/2027.", "2026-03-12"),
        ("Em 12 de abril.", "2026-03-12"),
        ("No dia 14.", "2026-03-12 14:00"),
        ("Pedido 1003.", "pedido 1002"),
        ("Protocolo P-7732.", "P-7731"),
        ("Cartão final 5555.", "5555444433334336"),
        ("Ligue (21) 98765-4321.", "(11) 98765-4321"),
        ("Escreva para ana@loja.com.", "mariana@loja.com"),
        ("Veja https://loja.com/trocas.", "https://loja.com/frete"),
        ("Use o cupom PROMO10.", "10% de desconto"),
        ("Use o cupom BEMVINDO.", ""),
        ("Chega em 5 dias úteis.", "7 dias úteis"),
        ("Tem 20% de desconto.", "10% de desconto"),
    ],
)
def test_a_figure_that_its_source_does_not_hold_is_stopped(check, message, source):
    assert check(message, texts=source) == {"figure"}


@pytest.mark.parametrize(
    "message",
    [
        "Corte R$ 70 e barba R$ 40: total de R$ 110.",
        "Fica R$ 110: R$ 70 do corte e R$ 40 da barba.",
        "O corte (R$ 70) custa R$ 30 a mais que a barba (R$ 40).",
        "Corte R$ 70, barba R$ 40 e escova R$ 55 somam R$ 165.",
        "Três cortes de R$ 70 ficam R$ 210.",
        "2 cortes de R$ 70 e 3 barbas de R$ 40, mais R$ 15, dão R$ 275.",
        "2 x R$ 70 = R$ 140\n3 x R$ 40 = R$ 120\nFrete: R$ 15\nTotal: R$ 275",
        "De R$ 199,90 por R$ 179,91, com 10% de desconto (R$ 19,99).",
        "R$ 199,90 em 3x de R$ 66,63.",
        "R$ 199,90 em 3 parcelas de R$ 66,64.",
        "Corte R$ 70 e barba R$ 40 dão R$ 110, ou R$ 99 com 10% no Pix.",
    ],
)
def test_an_amount_may_be_worked_out_from_those_in_the_answer(check, message):
    assert not check(message, texts=PRICES)


@pytest.mark.parametrize(
    "message",
    [
        "O total é R$ 110.",
        "Corte R$ 70 e barba R$ 40: total de R$ 120.",
        "Corte R$ 70, barba R$ 40, luzes R$ 110.",
        "Corte R$ 80 e barba R$ 40: total de R$ 120.",
        "Três cortes de R$ 70 ficam R$ 280.",
        "R$ 199,90 em 3x de R$ 69,90.",
        "De R$ 70 por R$ 56, com 20% de desconto.",
    ],
)
def test_wrong_or_unshown_working_is_stopped(check, message):
    assert check(message, texts=PRICES) == {"figure"}


@pytest.mark.parametrize(
    ("message", "true"),
    [
        ("Flight HAT170 leaves on May 20, 2024 at 2:00 PM and lands at 1:30 AM.", True),
        ("Reservation ZFA04Y, on 5/20 (the 20th of May), is paid with the card ending in 1486.", True),
        ("HAT170 is $122 and HAT022 is $157, so $558 in total for 2 passengers.", True),
        ("$122 + $157 = $279 each, $558 for two. Insurance: $30 x 2 = $60. Bag: $50. Total: $668.", True),
        ("The new fares are $471 and $389, $860 in total. You paid $500, so the difference is $360.", True),
        ("The fares are $122 and $157. You paid $500, so the refund is $221.", True),
        ("You get 2 free bags, so the fee is $0.", True),
        ("Flight HAT171 leaves on May 20.", False),
        ("Flight HAT170 leaves on May 21.", False),
        ("Flight HAT170 leaves at 2:00 AM.", False),
        ("Your reservation is ZFB04Y.", False),
        ("Your reservation ID is **NQNUKR**.", False),
        ("HAT170 is $122 and HAT022 is $157, so $568 in total for 2 passengers.", False),
    ],
)
def test_an_airlines_figures_are_checked_in_english(check, message, true):
    assert check(message, "en", results=FLIGHTS) == (set() if true else {"figure"})


@pytest.mark.parametrize(
    ("said", "message", "true"),
    [
        ("pode ser sexta às duas da tarde?", "Sexta, 13/03, às 14h?", True),
        ("depois de amanhã", "Dia 12 de março?", True),
        ("semana que vem", "Que tal 18/03?", True),
        ("depois de amanhã", "Dia 11 de março?", False),
        ("quero 4 cortes", "A R$ 70, o total é R$ 280.", True),
    ],
)
def test_the_persons_words_are_read_for_dates_and_counts(check, said, message, true):
    assert bool(check(message, said=said, texts=PRICES)) != true


def test_tomorrow_is_counted_from_when_it_was_written(check):
    said = [Words("amanhã", datetime(2026, 3, 3, 23, 49, tzinfo=UTC))]
    assert not check("Era para 04/03.", said=said)
    assert check("Era para 11/03.", said=said)


def test_a_date_or_time_may_be_moved_by_a_stated_period(check):
    assert not check("Chegou em 05/03 e o prazo é de 7 dias: até 12/03.", texts="05/03, 7 dias")
    assert not check("É às 14h; chegue 15 minutos antes, às 13h45.", texts="14:00, 15 minutos")
    assert check("Chegou em 05/03 e o prazo é de 7 dias: até 14/03.", texts="05/03, 7 dias")


def test_a_failed_steps_error_is_a_source_and_its_params_are_not(check):
    assert not check("O limite é R$ 300.", errors="limit is 300")
    assert check("O limite é R$ 300.", failed='bank.pay {"amount": 300} refused')


def test_the_note_names_the_figure():
    (fault,) = faults("Custa R$ 45,00.", Evidence(datetime.now(UTC), "pt"), hands_off=False)
    assert "45,00" in fault.note


PIECES = [
    *'0129 .,:/-+#$%{}[]"\n',
    "R$ ",
    "h",
    "T",
    "Z",
    "31",
    "2026-",
    "0001-01-01",
    "9" * 400,
    " mil",
    " dias",
    "dia ",
]
PIECES += [" de março", "total ", "às ", "cancelei ", "foi agendado ", "²", "٣", "İ", "@", "www.", "dois ", " reais"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_can_be_checked_and_bears_out_its_own_figures(message, other):
    now = datetime(2026, 3, 10, tzinfo=UTC)
    faults(message, Evidence(now, "pt", [Words(other, now)], done=[other], failed=[other]), hands_off=False)
    found = faults(message, Evidence(now, "pt", texts=[message]), hands_off=False)
    assert "figure" not in {fault.kind for fault in found}


@pytest.mark.parametrize(
    ("number", "source"),
    [
        ("120", "Rua das Flores, 120."),
        ("120", "Calle Mayor 120"),
        ("120", "120 Main Street"),
        ("1002", '{"numero": "1002"}'),
        ("1002", "pedido 1002"),
        ("1002", ["cadê o 1002?", '{"order_id": 1002}']),
    ],
)
def test_the_number_of_a_door_or_an_order_is_no_price(check, number, source):
    assert check(f"O frete é R$ {number},00.", texts=source) == {"figure"}
    assert check(f"O frete fica {number},00.", texts=source) == {"figure"}
    assert not check(f"É o número {number}.", texts=source)


@pytest.mark.parametrize(
    "source", ["Rua das Flores, 12. Banho 1200", "Na Rua Azul o banho custa 1200", '{"suite": 1200}']
)
def test_a_price_beside_an_address_or_a_room_is_still_a_price(check, source):
    assert not check("Custa R$ 1.200.", texts=source)


@pytest.mark.parametrize(
    ("message", "true"),
    [
        ("Amanhã, quarta (11/03), abrimos às 8h.", True),
        ("Mañana, 11 de marzo.", True),
        ("Tomorrow, March 11.", True),
        ("Depois de amanhã, 12/03.", True),
        ("Amanhã, 12/03.", False),
        ("El 11/03 por la mañana.", False),
        ("Dois banhos ficam R$ 70,00 cada, R$ 140,00 no total", True),
        ("O banho sai por 70 reais e a tosa por 50; juntos ficam R$ 120.", True),
    ],
)
def test_the_answers_own_words_may_give_a_date_or_a_total(check, message, true):
    assert bool(check(message, texts="Abrimos às 8h. Banho R$ 70, tosa R$ 50.")) != true
