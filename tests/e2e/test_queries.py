import json

from tests.e2e.command import atende
from tests.e2e.harness import error_of

TAG = {"name": "por_status", "description": "Chamados.", "sql": "SELECT subject FROM tickets WHERE status = :status"}


def run(tenant, action, params, **request):
    return tenant.run(plan={"steps": [{"action": action, "params": params}]}, **request)


def add_ticket(tenant):
    ticket = {"data": {"subject": "Boleto", "status": "aberto"}}
    assert tenant.http.post("/ai/collections/tickets/records", json=ticket).status_code == 201


def test_the_operator_runs_sql_and_an_end_user_cannot(tenant):
    add_ticket(tenant)
    sql = "SELECT subject, notes, 1e999 AS big FROM tickets"
    assert run(tenant, "queryDatabase", {"sql": sql})["steps"][0]["result"] == {
        "sql": sql,
        "columns": ["subject", "notes", "big"],
        "rows": [["Boleto", None, "inf"]],
        "truncated": False,
    }
    assert run(tenant, "queryDatabase", {"sql": "DELETE FROM tickets"})["errorCode"] == "invalid"
    assert run(tenant, "queryDatabase", {"sql": sql}, onBehalfOf={"ref": "ana"})["errorCode"] == "forbidden"


def test_a_smart_tag_is_saved_run_replaced_and_deleted(tenant):
    add_ticket(tenant)
    assert error_of(tenant.http.post("/ai/smart-tags", json=TAG | {"sql": "DROP TABLE leads"})) == (422, "invalid")
    created = tenant.http.post("/ai/smart-tags", json=TAG)
    assert (created.status_code, created.json()["arguments"]) == (201, ["status"])
    url, asked = f"/ai/smart-tags/{created.json()['id']}", {"tag": "por_status", "arguments": {"status": "aberto"}}
    assert run(tenant, "querySmartTags", asked)["steps"][0]["result"]["rows"] == [["Boleto"]]
    assert not run(tenant, "querySmartTags", asked, onBehalfOf={"ref": "ana"})["success"]

    assert tenant.http.put(url, json=TAG | {"end_user": True, "expected_revision": "1"}).json()["revision"] == "2"
    assert run(tenant, "querySmartTags", asked, onBehalfOf={"ref": "ana"})["steps"][0]["result"]["rows"] == []
    assert error_of(tenant.server.new_customer().http.get(url)) == (404, "not_found")

    assert tenant.http.delete(url).status_code == 200
    assert tenant.http.get("/ai/smart-tags").json()["data"] == []


def test_apply_closes_a_tag_once_the_file_no_longer_opens_it(tenant, tmp_path):
    for tag in (TAG | {"end_user": True}, TAG):
        business = {"customer": {"id": tenant.id, "name": "Loja"}, "smart_tags": [tag]}
        (tmp_path / "atende.yaml").write_text(json.dumps(business))
        done = atende("apply", tmp_path, "--yes", server=tenant.server)
        assert done.returncode == 0, done.stderr
        [stored] = tenant.http.get("/ai/smart-tags").json()["data"]
        assert stored["end_user"] == ("end_user" in tag)
