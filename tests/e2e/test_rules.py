from uuid import uuid4

from tests.e2e.command import atende
from tests.e2e.harness import ADMIN_TOKEN

RULE = "rules:\n  - name: urgente\n    collection: tickets\n    then: refuse\n"
NARROWED = '    when: after.priority == "alta"\n    message: Ligue para falar de {after.subject}.\n'


def test_a_folders_rule_is_applied_changed_and_shown_on_the_step_that_it_decides(server, tmp_path):
    id = f"c{uuid4()}"
    http = server.client(ADMIN_TOKEN, **{"X-Host-Id": id})

    def apply(lines):
        (tmp_path / "atende.yaml").write_text(f"customer:\n  id: {id}\n  name: Loja\n{lines}")
        return atende("apply", tmp_path, "--yes", server=server)

    def open_ticket(**data):
        params = {"operation": "create", "collection": "tickets", "data": {"subject": "Boleto"} | data}
        plan = {
            "steps": [
                {"action": "formFlowCrud", "params": params},
                {"action": "respondToUser", "params": {"message": "Ok"}},
            ]
        }
        return http.post("/runWithAgents", json={"plan": plan}).json()["data"]["result"]

    apply(RULE + NARROWED)
    assert apply(RULE + NARROWED).stdout == "Nothing to change.\n"
    assert open_ticket()["success"]
    refused = open_ticket(priority="alta")
    assert (refused["errorCode"], refused["error"]) == ("refused_by_rule", "Ligue para falar de Boleto.")
    assert (refused["steps"][0]["rule"], refused["steps"][0]["errorCode"]) == ("urgente", "refused_by_rule")
    assert http.get(f"/ai/runs/{refused['intentId']}/graph").json()["nodes"][0]["step"]["rule"] == "urgente"

    assert "still in force" not in apply(RULE).stderr
    [rule] = http.get("/ai/rules").json()["data"]
    warning = apply("").stderr
    assert 'rule "urgente" is not in the file, but is still in force' in warning
    assert f"DELETE /ai/rules/{rule['id']}" in warning
    assert open_ticket()["errorCode"] == "refused_by_rule"

    assert "line 5: rules[0]: when: is not valid CEL" in apply(RULE + "    when: prioridade > 1").stderr
    assert "did you mean tickets" in apply(RULE.replace("tickets", "ticket")).stderr
    assert http.post("/ai/rules", json={"name": "r", "action": "sendEmail", "then": "deny"}).status_code == 422
