from uuid import uuid4

from tests.e2e.command import atende
from tests.e2e.harness import error_of

ANA = {"ref": "ana", "phone": "551187654321"}
VISITS = {"type": "object", "properties": {"day": {"type": "string", "format": "date"}}, "required": ["day"]}
BUSINESS = """
customer: {name: Loja}
collections:
  - name: leads
    schema: {properties: {plan: {type: string}}}
    end_user_writable: []
  - name: visits
    schema: {type: object, properties: {day: {type: string}}}
    end_user_access: own
records:
  - {collection: leads, external_id: ana, data: {name: Ana, plan: ouro}}
  - {collection: visits, external_id: ana, lead: ana, data: {day: segunda}}
"""


def act(tenant, action, who=None, **params):
    result = tenant.run(plan={"steps": [{"action": action, "params": params}]}, onBehalfOf=who)
    return result["steps"][0]["result"] if result["success"] else result["errorCode"]


def test_collections_and_records_are_managed(tenant):
    http, route = tenant.http, "/ai/collections/visits/records"
    assert [each["id"] for each in http.get("/ai/collections").json()["data"]] == ["leads", "tickets"]
    made = http.post("/ai/collections", json={"name": "visits", "schema": VISITS, "end_user_access": "own"})
    assert (made.status_code, made.json()["schema"], made.json()["end_user_writable"]) == (201, VISITS, ["day"])
    assert error_of(http.post("/ai/collections", json={"name": "Leads", "schema": VISITS})) == (409, "already_exists")
    closed = http.put("/ai/collections/visits", json={"expected_revision": "1", "end_user_writable": []}).json()
    assert (closed["end_user_access"], closed["end_user_readable"], closed["end_user_writable"]) == ("own", ["day"], [])

    assert error_of(http.post(route, json={"data": {"day": "amanhã"}})) == (422, "invalid")
    record = http.post(route, json={"data": {"day": "2027-01-04"}, "external_id": "v1"}).json()
    change = {"data": {"day": "2027-01-05"}, "expected_revision": "1"}
    assert http.put(f"{route}/{record['id']}", json=change).json()["external_id"] == "v1"
    assert error_of(http.put(f"{route}/{record['id']}", json=change)) == (409, "revision_conflict")
    assert [each["data"] for each in http.get(route).json()["data"]] == [change["data"]]
    assert error_of(http.get(f"/ai/collections/leads/records/{record['id']}")) == (404, "not_found")
    assert http.delete(f"{route}/{record['id']}").json() == http.delete("/ai/collections/visits").json() == {}
    assert error_of(http.get(route)) == (404, "not_found")


def test_an_end_user_is_found_opens_a_ticket_and_changes_it(tenant):
    data = {"name": "Ana", "phone": "(11) 98765-4321"}
    lead = tenant.http.post("/ai/collections/leads/records", json={"data": data | {"score": 1}}).json()

    assert act(tenant, "findLeadByContact", ANA, contact="11987654321")["lead"] == data | {"id": lead["id"]}
    opened = act(tenant, "formFlowCrud", ANA, operation="create", collection="tickets", data={"subject": "Boleto"})
    protocol = opened["record"]["protocol"]
    assert act(tenant, "updateTicket", protocol=protocol, fields={"status": "closed"})["ticket"]["status"] == "closed"
    assert act(tenant, "findTicketByProtocol", ANA, protocol=protocol)["ticket"]["status"] == "closed"
    assert act(tenant, "findTicketByProtocol", {"ref": "bia"}, protocol=protocol) == {"ticket": None}


def test_a_catalogue_is_searched(tenant):
    menu = {"name": "menu", "schema": {"properties": {"dish": {}}}, "end_user_access": "public"}
    tenant.http.post("/ai/collections", json=menu)
    for dish in ("Pão de queijo", "Feijoada"):
        tenant.http.post("/ai/collections/menu/records", json={"data": {"dish": dish}})

    found = act(tenant, "searchFormCatalogs", ANA, query="pao")
    assert [each["name"] for each in found["collections"]] == ["menu"]
    assert [each["dish"] for each in found["records"]] == ["Pão de queijo"]
    assert tenant.http.get("/ai/collections/menu").json()["indexing"] is False


def test_a_business_file_holds_collections_and_records(server, tmp_path):
    file, id = tmp_path / "atende.yaml", str(uuid4())

    def apply(text):
        file.write_text(text)
        done = atende("apply", tmp_path, "--yes", "--customer", id, server=server)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(path):
        return server.admin.get(f"/ai/collections/{path}", headers={"X-Host-Id": id}).json()

    apply(BUSINESS)
    assert apply(BUSINESS) == "Nothing to change.\n"
    assert 'update record "ana" (day)' in apply(BUSINESS.replace("segunda", "sexta"))
    [visit], [lead] = get("visits/records")["data"], get("leads/records")["data"]
    assert (visit["data"], visit["lead_id"]) == ({"day": "sexta"}, lead["id"])
    assert get("leads")["end_user_writable"] == []


DIARY = """
customer: {name: Clínica}
collections:
  - name: visits
    schema: {properties: {at: {type: string, format: date-time}, code: {type: string}}}
    unique: [[code]]
    booking: {start: at, minutes: 30}
    reminders: [{field: at, hours_before: 24, message: Amanhã.}]
"""


def test_a_business_file_sets_and_removes_constraints(server, tmp_path):
    id = str(uuid4())

    def apply(text):
        (tmp_path / "atende.yaml").write_text(text)
        done = atende("apply", tmp_path, "--yes", "--customer", id, server=server)
        return done.stdout + done.stderr

    def post(**data):
        return server.admin.post("/ai/collections/visits/records", json={"data": data}, headers={"X-Host-Id": id})

    assert "booking.start" in apply(DIARY.replace("start: at", "start: code"))
    apply(DIARY)
    assert apply(DIARY) == "Nothing to change.\n"
    assert post(at="2027-01-04T10:00", code="a").json()["data"]["at"] == "2027-01-04T10:00:00-03:00"
    assert error_of(post(at="2027-01-04T13:15:00Z")) == (409, "slot_taken")
    assert error_of(post(code="A")) == (409, "already_exists")

    without = DIARY.replace("{start: at, minutes: 30}", "{}")
    assert "(booking)" in apply(without)
    assert apply(without) == "Nothing to change.\n"
    assert post(at="2027-01-04T13:15:00Z").json()["id"] in apply(DIARY)
