from atende_engine.models.profile import EMBEDDED
from atende_engine.storage.tables import Paging

ANA = {"conversation_key": "ana", "on_behalf_of": {"ref": "ana"}}
ASK = ("investigateWithV3", {"question": "Qual é a cor do carro?"})


async def say(business, *messages, **who):
    said = [{"role": role, "text": text} for role, text in messages]
    await business.run_plan(("echo", {}), messages=said, **who or ANA)


async def history(business, **paging):
    conversations = business.engine.talk.conversations
    [conversation] = (await conversations.page(business.customer.id, Paging(), "ana")).data
    return await conversations.history(business.customer.id, conversation.id, Paging(**paging))


async def test_metadata_keeps_only_contacts_that_the_person_wrote_and_dates_as_of_their_message(business):
    await say(business, ("user", "Sou a Ana, pode ser amanhã?"), ("agent", "Ligue para 11 3333-4444."))
    business.clock.advance(days=5)
    business.model.script(
        {"name": "Ana", "phone": "11 3333-4444", "email": "ana@example.com", "intent": "agendar", "summary": "Agenda."}
    )

    [step] = (await business.run_plan(("extractConversationMetadata", {}), **ANA)).steps

    assert step.result["lead"] == {"name": "Ana", "phone": None, "email": None}
    assert [date["start"] for date in step.result["dates"]] == ["2026-03-11"]


async def test_a_finding_cites_real_messages_of_its_own_conversation_or_is_no_answer(business):
    await say(business, ("user", "Meu carro é verde."), conversation_key="bia", on_behalf_of={"ref": "bia"})
    await say(business, ("user", "Oi"), ("user", "Meu carro é azul."))
    business.model.script({"used": [2, 7, -1], "answer": "Azul."}, {"used": [9], "answer": "Preto."})

    cited, uncited = [(await business.run_plan(ASK, **ANA)).steps[0].result for _ in range(2)]

    assert cited == {"answer": "Azul.", "messageIds": [(await history(business)).messages[1].id]}
    assert uncited == {"answer": "Não sei. Não encontrei essa informação.", "messageIds": []}
    assert "verde" not in business.model.prompts[0].user


async def test_the_embedded_model_is_shown_an_old_message_that_matters_and_may_not_go_beyond_it(business):
    await say(business, ("user", "Meu carro é azul."), *[("user", "Outro assunto qualquer. " * 8)] * 30)
    business.model.profile = EMBEDDED
    business.model.script({"used": [1], "answer": "O carro é azul, de 2019."})

    [step] = (await business.run_plan(ASK, **ANA)).steps

    assert step.result["answer"] == "“Meu carro é azul.”"
    assert len(business.model.prompts[0].user) < 1400


async def test_with_no_conversation_no_model_is_asked(business):
    result = await business.run_plan(ASK, ("extractConversationMetadata", {}))

    assert result.success
    assert (result.steps[0].result["messageIds"], result.steps[1].result["lead"]) == ([], None)
    assert not business.model.prompts


async def test_long_messages_make_a_page_shorter_and_none_is_lost(business, monkeypatch):
    monkeypatch.setattr("atende_engine.conversations.conversations.PAGE_CHARACTERS", 30)
    await say(business, *[("user", letter * 10) for letter in "abc"])

    newest = await history(business)
    oldest = await history(business, page_token=newest.next_page_token)

    assert [[said.text[0] for said in page.messages] for page in (oldest, newest)] == [["a"], ["b", "c"]]
    assert not oldest.next_page_token
