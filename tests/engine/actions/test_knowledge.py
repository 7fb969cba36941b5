from atende_engine.knowledge.documents import NewDocument
from atende_engine.models.profile import EMBEDDED
from tests.standins.replies import answer, plan, search_plan, written

DOCUMENTS = {
    "plano": "O plano Girassol é atendido pela operadora Quixabeira.",
    "operadora": "A Quixabeira fica na rua das Acácias, em Olinda.",
    **{f"outro {n}": f"O plano {name} não tem carência." for n, name in enumerate(["Ouro", "Prata", "Bronze", "Rubi"])},
}


async def add(business, documents, visibility="public"):
    for title, text in documents.items():
        await business.engine.data.documents.create(
            business.customer.id, NewDocument(title=title, text=text, visibility=visibility)
        )


async def test_searches_follow_leads_cite_documents_and_keep_internal_ones_from_end_users(business):
    await add(business, DOCUMENTS)
    await add(business, {"comissão": "A comissão do plano Girassol é de 12%."}, "internal")
    searches = [(name, {"query": "comissão do plano Girassol"}) for name in ("ragSearch", "recursiveSearch")]
    business.model.script(search_plan("quem atende o plano Girassol"), answer("A Quixabeira."))

    operators = await business.run_plan(*searches)
    end_users = await business.run_plan(*searches, on_behalf_of={"ref": "ana"})
    answered = await business.run("Quem atende o plano Girassol?")

    assert [step.result["chunks"][0]["title"] for step in operators.steps] == ["comissão"] * 2
    assert "12%" not in end_users.model_dump_json()
    deep = end_users.steps[1].result
    assert deep["queries"][:2] == ["comissão do plano Girassol", DOCUMENTS["plano"]]
    assert "operadora" in [chunk["title"] for chunk in deep["chunks"]]
    assert [source["title"] for source in answered.steps[-1].result["sources"]] == ["plano"]


async def test_with_no_documents_the_answer_is_i_dont_know_and_the_embedded_model_does_not_write_it(business):
    business.model.profile = EMBEDDED
    business.model.script(search_plan("precio", language="es"))

    result = await business.run("¿Cuál es el precio?")

    assert result.final_answer.message.startswith("No lo sé.")
    assert result.metrics.total_llm_calls == 1


async def test_true_words_that_the_embedded_model_stitched_together_give_way_to_the_passage(business):
    passage = "A garantia da cadeira dura 90 dias. Quem paga à vista recebe montagem gratuita no mesmo endereço."
    await add(business, {"Loja": passage})
    business.model.profile = EMBEDDED
    apart = "A garantia da cadeira dura 90 dias. E quem paga à vista recebe montagem gratuita."
    stitched = "São 90 dias, para quem paga à vista e recebe montagem gratuita."
    for words, given in {apart: apart, stitched: f"“{passage}”"}.items():
        business.model.script(search_plan("garantia"), written(words))

        assert (await business.run("Como funciona?")).final_answer.message == given


async def test_rows_that_the_embedded_model_cannot_word_are_listed(business):
    await business.run_plan(("formFlowCrud", {"operation": "create", "collection": "leads", "data": {"name": "Ana"}}))
    business.model.profile = EMBEDDED
    query = ("queryDatabase", {"sql": "SELECT name, phone, count(*) AS total FROM leads GROUP BY name"})
    business.model.script(plan(query), written("São 57 leads."))

    assert (await business.run("Quantos leads?")).final_answer.message == "Encontrei isto:\n• nome: Ana, total: 1"


async def test_the_embedded_models_answer_must_keep_to_the_passage_that_it_cites(business):
    passage = "O plano Premium cobre consultas, exames e dentista."
    await add(business, {"Planos": passage})
    business.model.profile = EMBEDDED
    expected = {
        "Sim, o Premium inclui dentista.": "Sim, o Premium inclui dentista.",
        "O plano Premium cobre cirurgia plástica estética.": "Não sei. Não encontrei essa informação.",
        "The Premium plan pays for all of the plastic surgery.": f"“{passage}”",
    }
    for words, given in expected.items():
        business.model.script(search_plan("o que o Premium cobre"), written(words))

        assert (await business.run("O que o Premium cobre?")).final_answer.message == given
