import pytest
from pydantic import ValidationError

from atende_engine.core.language import say
from atende_engine.tenancy.customers import Customer, NewCustomer


async def test_a_customers_own_wording_is_said_verbatim_and_the_rest_is_atendes(business):
    made = await business.engine.tenancy.customers.create(
        NewCustomer(name="Loja", texts={"dont_know": "Não sei {x} :}"})
    )
    customer = await business.engine.tenancy.customers.get(made.id)

    assert customer.say("dont_know", "en") == "Não sei {x} :}"
    assert customer.say("handing_off", "es") == say("handing_off", "es")
    assert customer.say("record_lead", "pt", name="Ana") == "o cadastro de Ana"


async def test_a_customer_stored_before_there_were_texts_has_none(business):
    stored = business.customer.model_dump_json(exclude={"texts"})

    assert Customer.model_validate_json(stored).say("dont_know", "pt") == say("dont_know", "pt")


@pytest.mark.parametrize("text", ["", " \n", "a" * 1001])
def test_a_blank_or_long_text_is_refused(text):
    with pytest.raises(ValidationError, match=r"texts\.failure"):
        NewCustomer(name="Loja", texts={"failure": text})
