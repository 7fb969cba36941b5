import pytest
from stdnum.br import cpf

from atende_engine.privacy.pseudonyms import Pseudonyms


@pytest.fixture
def invented():
    return Pseudonyms(["João da Conceição"], ["+5531988887777"], ["52998224725"])


@pytest.mark.parametrize(
    "spellings",
    [
        ["+5531988887777", "(31) 98888-7777", "31 9 8888 7777", "8888.7777", "031 988887777", "31 98 88 87 77 7"],
        ["+55 (21) 97654-3210", "21976543210", "97654-3210", "5521976543210"],
        ["+44 20 7946 0958", "+442079460958"],
        ["Joao.C@Exemplo.com.br", "joao.c@exemplo.com.br"],
        ["529.982.247-25", "52998224725", "529 982 247 25"],
        ["111.444.777-35", "11144477735"],
        ["João", "JOAO", "Joa\u0303o"],
    ],
)
def test_a_contact_gets_one_replacement_however_it_is_written(invented, spellings):
    replaced = {invented.text(f"é {each}, viu?") for each in spellings}

    assert len(replaced) == 1
    assert replaced.isdisjoint(f"é {each}, viu?" for each in spellings)


def test_a_name_with_digits_in_it_is_replaced():
    assert Pseudonyms(["bia_rocha92"], [], []).text("bia_rocha92, ou Bia Rocha") == "Alex_Moreira92, ou Alex Moreira"


def test_two_contacts_stay_two(invented):
    assert len({invented.text(each) for each in ("21 97654-3210", "21 97654-3211", "a@b.co", "c@b.co")}) == 4


def test_an_invented_cpf_is_valid(invented):
    assert cpf.is_valid(invented.text("529.982.247-25"))


@pytest.mark.parametrize(
    "text", ["pedido 1042 de R$ 1.289,90", "2027-01-04T10:00", "04/01/2027 às 14h", "da loja", "2027-00451234"]
)
def test_what_is_no_contact_stays(invented, text):
    assert invented.text(text) == text


def test_a_tools_answer_is_replaced_at_any_depth(invented):
    replaced = invented.value({"clientes": [{"nome": "Conceição", "fone": 31988887777, "total": 12.5, "ativo": True}]})

    [client] = replaced["clientes"]
    assert client == {"nome": "Moreira", "fone": invented.phone("98888-7777"), "total": 12.5, "ativo": True}
