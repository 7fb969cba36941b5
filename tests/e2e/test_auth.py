import pytest

from tests.e2e.harness import error_of, saying


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic abc", "Bearer ção".encode()])
def test_a_call_without_a_valid_token_is_unauthenticated(server, header):
    response = server.client().get("/listActions", headers={"Authorization": header} if header else {})
    assert error_of(response) == (401, "unauthenticated")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(
    ("scope", "method", "path"),
    [
        ("data:write", "POST", "/runWithAgents"),
        ("data:write", "POST", "/runWithAgents/stream"),
        ("data:read", "GET", "/listActions"),
        ("data:read", "POST", "/ai/documents"),
        ("runs:write", "GET", "/ai/documents"),
        ("runs:end_user", "GET", "/ai/runs"),
    ],
)
def test_a_missing_scope_is_forbidden(tenant, scope, method, path):
    assert error_of(tenant.client(scope).request(method, path)) == (403, "forbidden")


def test_customers_and_keys_are_the_admins_alone(tenant):
    for path in ("/ai/customers", f"/ai/customers/{tenant.id}", "/ai/keys"):
        assert error_of(tenant.http.get(path)) == (403, "forbidden")
    key = {"customer_id": tenant.id, "scopes": ["data:read"]}
    assert error_of(tenant.http.post("/ai/keys", json=key)) == (403, "forbidden")


def test_the_admin_must_name_a_customer_that_exists(server, tenant):
    tenant.run(**saying("Olá"))
    assert error_of(server.admin.get("/ai/runs")) == (422, "invalid")
    assert error_of(server.admin.get("/ai/runs?customer_id=nobody")) == (404, "not_found")
    assert len(server.admin.get("/ai/runs", headers={"X-Host-Id": tenant.id}).json()["data"]) == 1
    assert len(server.admin.get("/ai/runs", params={"customer_id": tenant.id}).json()["data"]) == 1
    assert server.admin.get("/listActions", params={"hostId": tenant.id}).status_code == 200


def test_a_key_that_names_another_customer_finds_nothing(tenant, other_tenant):
    assert tenant.http.get("/ai/runs", headers={"X-Host-Id": tenant.id}).status_code == 200
    assert error_of(tenant.http.get("/ai/runs", headers={"X-Host-Id": other_tenant.id})) == (404, "not_found")
    assert error_of(tenant.http.post("/runWithAgents", json=saying("Oi", hostId=other_tenant.id))) == (404, "not_found")


def test_two_names_that_differ_are_invalid(server, tenant, other_tenant):
    header = ("X-Host-Id", tenant.id)
    in_body = server.admin.post("/runWithAgents", json=saying("Oi", hostId=other_tenant.id), headers=[header])
    twice = server.admin.get("/ai/runs", headers=[header, ("X-Host-Id", other_tenant.id)])
    assert error_of(in_body) == error_of(twice) == (422, "invalid")


@pytest.mark.parametrize("path", ["/runWithAgents", "/runWithAgents/stream"])
def test_a_key_for_end_users_never_runs_as_the_operator(tenant, path):
    public = tenant.client("runs:end_user")
    assert error_of(public.post(path, json=saying("Oi"))) == (403, "forbidden")
    assert error_of(public.post(path, json=saying("Oi", onBehalfOf=None))) == (403, "forbidden")
    assert error_of(public.post(path, json=saying("Oi", onBehalfOf={}))) == (422, "invalid")
    assert public.post(path, json=saying("Oi", onBehalfOf={"ref": "ana"})).status_code == 200


def test_local_lets_a_call_with_no_token_act_as_the_admin(local_server):
    assert local_server.client().get("/ai/customers").status_code == 200
    assert local_server.client(Origin=local_server.url).get("/ai/customers").status_code == 200
    assert local_server.client(Host=f"localhost:{local_server.port}").get("/ai/customers").status_code == 200


def test_local_still_checks_a_token_that_is_given(local_server):
    assert error_of(local_server.client("wrong").get("/ai/customers")) == (401, "unauthenticated")
    assert error_of(local_server.new_customer().http.get("/ai/customers")) == (403, "forbidden")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Host": "site.example", "x-atende-host": "localhost"},
        {"Origin": "https://site.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_local_refuses_a_web_page(local_server, headers):
    assert error_of(local_server.client(**headers).get("/ai/customers")) == (403, "forbidden")
