"""A run read as a graph."""

from tests.e2e.harness import error_of

DATE = ("analyzeDateMention", {"text": "amanhã"})
TICKET = ("formFlowCrud", {"operation": "create", "collection": "tickets", "data": {"subject": "amanhã"}})


def date_of(step):
    return "analyzeDateMention", {"text": f"{{{{{step}.record.subject}}}}"}


def graph_of(tenant, *steps):
    result = tenant.run(plan={"steps": [{"action": action, "params": params} for action, params in steps]})
    return tenant.http.get(f"/ai/runs/{result['intentId']}/graph").raise_for_status().json()


def test_edges_come_from_references_and_from_the_order_of_writes_and_replies(tenant):
    graph = graph_of(tenant, DATE, DATE, TICKET, date_of(3), DATE, ("respondToUser", {"message": "{{3.record.id}}"}))

    assert graph["run"]["status"] == "completed"
    assert [(node["effect"], node["uses"], node["after"]) for node in graph["nodes"]] == [
        ("read", [], []),
        ("read", [], []),
        ("write", [], [1, 2]),
        ("read", [3], []),
        ("read", [], [3]),
        ("reply", [3], [4, 5]),
    ]
    assert graph["nodes"][3]["step"]["params"] == {"text": "amanhã"}


def test_a_paused_run_shows_the_steps_to_come_to_its_customer_alone(tenant, other_tenant):
    graph = graph_of(tenant, ("interruptForInput", {"question": "Abro?"}), TICKET, date_of(2))
    path = f"/ai/runs/{graph['run']['id']}/graph"

    assert [(node["step"]["status"], node["uses"]) for node in graph["nodes"]] == [
        ("interrupted", []),
        ("pending", []),
        ("pending", [2]),
    ]
    assert error_of(other_tenant.http.get(path)) == (404, "not_found")
    assert error_of(tenant.client("runs:end_user").get(path)) == (403, "forbidden")
