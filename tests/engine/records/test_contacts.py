import pytest

from atende_engine.records.contacts import contact, readings


@pytest.mark.parametrize(
    ("locale", "written", "number"),
    [
        ("pt-BR", "(11) 98765-4321", "+5511987654321"),
        ("pt-BR", "11 8765-4321", "+5511987654321"),
        ("pt-BR", "551187654321", "+5511987654321"),
        ("pt-BR", "011 98765-4321", "+5511987654321"),
        ("pt-BR", "whatsapp:+55 11 8765 4321", "+5511987654321"),
        ("pt", 11987654321, "+5511987654321"),
        ("pt-BR", "(11) 3456-7890", "+551134567890"),
        ("pt-BR", "55 99876-5432", "+5555998765432"),
        ("pt-BR", "55 9876-5432", "+5555998765432"),
        ("pt-BR", "555598765432", "+5555998765432"),
        ("pt-BR", "5215512345678", "+525512345678"),
        ("es-MX", "+52 1 55 1234 5678", "+525512345678"),
        ("es-MX", "55 1234 5678", "+525512345678"),
        ("es-AR", "011 15 2345-6789", "+5491123456789"),
        ("pt-BR", "+54 11 2345-6789", "+5491123456789"),
        ("en-US", "(415) 555-2671", "+14155552671"),
        ("es-419", "+52 55 1234 5678", "+525512345678"),
        ("pt-BR", "98765-4321", None),
        ("pt-BR", "119.876.543-21", None),
        ("pt-BR", "(99) 99999-9999", None),
        ("pt-BR", "não tem", None),
    ],
)
def test_a_phone_has_one_spelling(locale, written, number):
    found = contact("phone", written, locale)
    assert (found and found.value) == number


@pytest.mark.parametrize(
    ("written", "kinds"),
    [
        ("11987654321", ["phone", "legal_id"]),
        ("119.876.543-21", ["legal_id"]),
        ("(11) 98765-4321", ["phone"]),
        (" Ana1@Example.com", ["email"]),
        ("n/a", []),
    ],
)
def test_punctuation_tells_a_cpf_from_a_mobile(written, kinds):
    assert [each.kind for each in readings(written, "pt-BR")] == kinds
