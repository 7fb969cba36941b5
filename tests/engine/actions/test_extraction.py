import pytest

from atende_engine.actions.extraction import occurs

TEXT = "Sou o JOÃO da Silva, (11) 98765-4321, mariana@example.com. São duas pessoas, R$ 1.234,50."


@pytest.mark.parametrize("value", ["João Silva", "joao", "11987654321", "Mariana@example.com", 2, 1234.5])
def test_a_value_is_found_however_it_is_spelt(value):
    assert occurs(value, TEXT)


@pytest.mark.parametrize("value", ["", "João Souza", "1198765432", "5511987654321", "ana@example.com", 3, 1234.6])
def test_a_value_that_the_text_lacks_is_not_found(value):
    assert not occurs(value, TEXT)
