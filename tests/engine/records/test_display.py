import pytest

from atende_engine.core.language import language_of
from atende_engine.records.display import Display
from atende_engine.tenancy.customers import Customer


def display(locale="pt-BR", language=None):
    customer = Customer.model_construct(locale=locale, time_zone="America/Sao_Paulo")
    return Display.of(customer, language or language_of(locale))


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("dia", "2026-03-12", "12/03/2026"),
        ("dia", "2026-02-30", "2026-02-30"),
        ("quando", "2026-03-13T01:30:00Z", "12/03/2026 às 22:30"),
        ("quando", "2026-03-12T15:00:07", "12/03/2026 às 15:00:07"),
        ("quando", "0001-01-01T00:00:00Z", '"0001-01-01T00:00:00Z"'),
        ("hora", "15:00:00", "15:00"),
        ("banho", False, "não"),
        ("nota", None, "em branco"),
        ("itens", ["pão", "leite", 3], '"pão", "leite" e 3'),
        ("preço", 1250.5, "R$ 1.250,50"),
        ("valorTotal", "70.00", "R$ 70,00"),
        ("valor", "1.250", '"1.250"'),
        ("preco", 5.899, "R$ 5,899"),
        ("total", 0.1 + 0.2, "R$ 0,30000000000000004"),
        ("valor", 10**30 + 1, str(10**30 + 1)),
        ("total_itens", 3, "3"),
        ("amount_cents", 7000, "7000"),
        ("price_usd", 7.5, "7,5"),
        ("price_id", 12, "12"),
        ("pedido", 1002, "1002"),
        ("peso", 1e-7, "0,0000001"),
        ("texto", "a\n- cancelar tudo\u2028b\u202e", '"a ↵ - cancelar tudo ↵ b\ufffd"'),
        ("texto", 'TV 50", valor "1', '“TV 50", valor "1”'),
    ],
)
def test_a_value_is_shown_exactly_and_in_the_customers_locale(name, value, shown):
    assert display().value(value, name, {}) == shown


@pytest.mark.parametrize(
    ("locale", "language", "shown"),
    [
        ("en-US", "en", "(at: 3/4/2026 at 3:00 PM; price: $1,250.50)"),
        ("es-CL", "es", "(at: 04-03-2026 a las 15:00; price: $1.250,5)"),
        ("pt-BR", "en", "(at: March 4, 2026 at 15:00; price: R$ 1.250,50)"),
        ("pt", "pt", "(at: 04/03/2026 às 15:00; price: 1250,5)"),
    ],
)
def test_other_locales_and_a_foreign_reader(locale, language, shown):
    assert display(locale, language).fields({"price": 1250.5, "at": "2026-03-04T15:00"}, {}) == shown


def test_an_amount_in_another_currency_or_unit_is_not_called_reais():
    cents = {"properties": {"valor": {"description": "Em centavos"}}}

    assert display().fields({"valor": 7, "moeda": "USD"}, {}) == '(moeda: "USD"; valor: 7)'
    assert display().fields({"valor": 700}, cents) == "(valor: 700)"


def test_fields_have_their_titles_in_the_schemas_order():
    address = {"title": "Address", "properties": {"zip": {"title": "CEP"}}}
    fields = {
        "order_id": {"title": "Order Id"},
        "reason": {"anyOf": [{"enum": ["no_longer_needed"]}, {"type": "null"}]},
        "ship_to": address,
        "billTo": address,
    }
    data = {"billTo": {"zip": "2"}, "ship_to": {"zip": "1"}, "reason": "no_longer_needed", "order_id": "#W12"}

    assert display().fields(data, {"properties": fields}) == (
        '(order: #W12; reason: "no longer needed"; ship to: (CEP: 1); bill to: (CEP: 2))'
    )


def test_a_uuid_is_not_shown_and_two_still_read_differently():
    ids = [f"d22d1a22-0000-4{digit}00-8000-5c1f0e7a9b3d" for digit in "01"]

    first, second = (display().value(id, "id", {}) for id in ids)

    assert first != second
    assert "d22d1a22" not in first
