from tests.e2e.harness import error_of


def test_a_customer_is_created_with_defaults_replaced_and_deleted(server):
    created = server.admin.post("/ai/customers", json={"name": "Ótica"})
    customer, path = created.json(), f"/ai/customers/{created.json()['id']}"
    assert created.status_code == 201
    assert (customer["locale"], customer["time_zone"], customer["revision"]) == ("pt-BR", "America/Sao_Paulo", "1")
    assert server.admin.get(path).json() == customer

    change = {"name": "Ótica Sul", "expected_revision": "1"}
    assert server.admin.put(path, json=change).json()["revision"] == "2"
    assert error_of(server.admin.put(path, json=change)) == (409, "revision_conflict")

    assert server.admin.delete(path).json() == {}
    assert error_of(server.admin.get(path)) == (404, "not_found")


def test_a_taken_id_is_a_conflict(server, tenant):
    response = server.admin.post("/ai/customers", json={"id": tenant.id, "name": "Outra"})
    assert error_of(response) == (409, "already_exists")


def test_an_invalid_customer_names_each_field(server):
    response = server.admin.post("/ai/customers", json={"time_zone": "Marte"})
    assert error_of(response) == (422, "invalid")
    assert response.json()["error"]["message"].startswith("name: Field required; time_zone: must be an IANA")


def test_an_id_in_the_body_cannot_override_the_path(server, tenant, other_tenant):
    change = {"id": other_tenant.id, "name": "Trocada", "expected_revision": "1"}
    assert error_of(server.admin.put(f"/ai/customers/{tenant.id}", json=change)) == (422, "invalid")


def test_a_keys_token_is_shown_once_and_its_hash_never(server, tenant):
    key = server.admin.post("/ai/keys", json={"scopes": ["data:read"]}, headers={"X-Host-Id": tenant.id}).json()
    assert sorted(key) == ["created_at", "customer_id", "id", "revision", "scopes", "token", "updated_at"]
    del key["token"]
    assert server.admin.get(f"/ai/keys/{key['id']}").json() == key


def test_keys_are_listed_by_customer_in_pages(server, tenant, other_tenant):
    tenant.key("data:read")
    query = {"customer_id": tenant.id, "page_size": 1}
    first = server.admin.get("/ai/keys", params=query).json()
    second = server.admin.get("/ai/keys", params=query | {"page_token": first["next_page_token"]}).json()
    assert len({key["id"] for key in first["data"] + second["data"]}) == 2
    assert second["next_page_token"] == ""


def test_a_revoked_key_and_a_deleted_customers_key_stop_working(server, tenant):
    key = server.admin.post("/ai/keys", json={"customer_id": tenant.id, "scopes": ["data:read"]}).json()
    revoked = server.client(key["token"])
    assert revoked.get("/ai/runs").status_code == tenant.http.get("/ai/runs").status_code == 200
    server.admin.delete(f"/ai/keys/{key['id']}")
    assert error_of(revoked.get("/ai/runs")) == (401, "unauthenticated")
    server.admin.delete(f"/ai/customers/{tenant.id}")
    assert error_of(tenant.http.get("/ai/runs")) == (401, "unauthenticated")
