import json

import pytest

from tests.e2e.harness import error_of

ANA = {"conversationKey": "ana", "onBehalfOf": {"ref": "ana"}}


def perform(tenant, action, params, **request):
    result = tenant.run(plan={"steps": [{"action": action, "params": params}]}, **request)
    assert result["success"], result["error"]
    return result["steps"][0]["result"]


def say(tenant, *texts, **who):
    messages = [{"role": "user", "text": text} for text in texts]
    perform(tenant, "analyzeDateMention", {"text": "oi"}, messages=messages, **who or ANA)


def test_conversations_are_listed_by_key_and_read_page_by_page_by_their_customer_alone(tenant, other_tenant):
    say(tenant, "um", "dois", "três")
    say(tenant, "outro", conversationKey="bia")

    [listed] = tenant.http.get("/ai/conversations?key=ana").json()["data"]
    path = f"/ai/conversations/{listed['id']}"
    newest = tenant.http.get(f"{path}?page_size=2").json()
    oldest = tenant.http.get(f"{path}?page_token={newest['next_page_token']}").json()

    assert [each["key"] for each in tenant.http.get("/ai/conversations").json()["data"]] == ["bia", "ana"]
    assert [[said["text"] for said in page["messages"]] for page in (oldest, newest)] == [["um"], ["dois", "três"]]
    assert error_of(tenant.http.get(f"{path}?page_token=x")) == (422, "invalid")
    assert error_of(other_tenant.http.get(path)) == (404, "not_found")
    assert error_of(tenant.client("runs:end_user").get(path)) == (403, "forbidden")


def test_a_conversation_is_described_questioned_searched_and_saved(tenant, provider):
    say(tenant, "Sou a Ana Conceição e quero um plano.")
    provider.script(
        {"name": "Ana Conceição", "phone": "", "email": "", "intent": "contratar", "summary": "Quer um plano."},
        {"used": [1], "answer": "Um plano."},
        {"data": json.dumps({"name": "Ana Conceição"})},
    )

    described = perform(tenant, "extractConversationMetadata", {}, **ANA)
    finding = perform(tenant, "investigateWithV3", {"question": "O que ela quer?"}, **ANA)
    saved = perform(tenant, "captureConversationDataToForm", {"collection": "leads"}, **ANA)
    hits = perform(tenant, "spotLightSearch", {"query": "conceicao"})["hits"]

    assert described["lead"]["name"] == saved["record"]["name"] == "Ana Conceição"
    assert [hit["id"] for hit in hits] == [saved["record"]["id"], *finding["messageIds"]]


def test_a_schema_built_from_an_intent_captures_a_text(tenant, provider):
    fields = [("Nome do cão", "text"), ("Dia", "date")]
    provider.script(
        {"fields": [{"title": title, "type": kind, "required": True} for title, kind in fields]},
        {"data": json.dumps({"nome_do_cao": "Rex"})},
    )
    steps = [
        {"action": "buildCaptureSchema", "params": {"intent": "agendar um banho"}},
        {"action": "captureStructuredData", "params": {"text": "É para o Rex", "schema": "{{1.schema}}"}},
    ]

    assert tenant.run(plan={"steps": steps})["steps"][1]["result"] == {
        "data": {"nome_do_cao": "Rex"},
        "missing": ["dia"],
    }


def test_blocks_reach_the_final_answer(tenant):
    kpi = {"type": "kpi", "label": "Leads", "value": 3, "unit": "novos"}

    result = tenant.run(plan={"steps": [{"action": "presentVisualBlocksV2", "params": {"blocks": [kpi]}}]})

    assert result["finalAnswer"]["blocks"] == [kpi]


@pytest.mark.slow
def test_a_portuguese_question_finds_the_english_manual_and_this_customers_catalogue(server):
    tenant = server.new_customer(disabled_actions=["exportToSpreadsheet"])

    def consult(question):
        return perform(tenant, "consultTolkyFeatures", {"question": question})["passages"]

    assert "knowledge.md" in [each["source"] for each in consult("Como adiciono um documento à base de conhecimento?")]
    assert any("disabled_actions" in each["text"] for each in consult("Posso usar exportToSpreadsheet?"))
