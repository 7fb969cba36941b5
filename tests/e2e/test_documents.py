import base64

import pytest

from tests.e2e.harness import error_of

MIB = 2**20


def upload(tenant, content, filename="planos.txt"):
    file = {"filename": filename, "content": base64.b64encode(content).decode()}
    return tenant.http.post("/ai/documents", json={"title": "Planos", "visibility": "public"} | file)


def test_a_document_is_created_read_replaced_and_deleted(tenant):
    document = tenant.add_document("Carência", "São 30 dias.", external_id="carencia")
    path = f"/ai/documents/{document['id']}"
    assert (document["characters"], document["indexing"], document["external_id"]) == (12, False, "carencia")
    assert tenant.http.get("/ai/documents").json() == {"data": [document], "next_page_token": ""}

    change = {"title": "Carência", "visibility": "internal", "text": "São 60 dias.", "expected_revision": "1"}
    assert tenant.http.put(path, json=change).status_code == 200
    assert tenant.http.get(path).json()["text"] == "São 60 dias."

    assert tenant.http.delete(path).status_code == 200
    assert error_of(tenant.http.get(path)) == (404, "not_found")


def test_a_document_needs_its_visibility(tenant):
    response = tenant.http.post("/ai/documents", json={"title": "Margens", "text": "Segredo."})
    assert error_of(response) == (422, "invalid")
    assert "visibility" in response.json()["error"]["message"]


def test_another_customers_document_looks_missing(tenant, other_tenant):
    path = f"/ai/documents/{tenant.add_document('Carência', 'São 30 dias.')['id']}"
    change = {"title": "Minha", "visibility": "public", "text": "Outro.", "expected_revision": "1"}
    for response in (
        other_tenant.http.get(path),
        other_tenant.http.put(path, json=change),
        other_tenant.http.delete(path),
    ):
        assert error_of(response) == (404, "not_found")
    assert other_tenant.http.get("/ai/documents").json()["data"] == []


def test_a_file_may_be_larger_than_other_bodies(tenant):
    response = upload(tenant, b"<p>Plano Ouro</p><!--" + b"x" * 2 * MIB + b"-->", "planos.html")
    assert response.status_code == 201
    assert tenant.http.get(f"/ai/documents/{response.json()['id']}").json()["text"].strip() == "Plano Ouro"


def test_a_file_of_25_mib_reaches_its_reader(tenant):
    response = upload(tenant, bytes(25 * MIB), "planos.pdf")
    assert error_of(response) == (422, "invalid")
    assert response.json()["error"]["message"].startswith("content: ")


@pytest.mark.parametrize("size", [25 * MIB + 1, 27 * MIB])
def test_a_file_past_25_mib_is_too_large(tenant, size):
    assert error_of(upload(tenant, bytes(size))) == (413, "too_large")
