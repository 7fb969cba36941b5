import random

import pytest

from tests.e2e.harness import error_of
from tests.e2e.seeded import agent, turn
from tests.standins.providers import Raw
from tests.standins.replies import small_talk
from tests.standins.web import Site

PHOTO = b"\xff\xd8\xff" + random.Random(0).randbytes(5 * 2**20)
PAGE = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "given", "served"),
    [(PHOTO, "image/jpeg", "image/jpeg"), (PAGE, "image/svg+xml", "application/octet-stream")],
    ids=["photo", "page"],
)
def test_a_file_comes_back_whole_as_a_download_and_only_to_its_customers_readers(
    loopback_server, provider, content, given, served
):
    tenant = loopback_server.new_customer()
    tenant.http.post("/ai/channels", json={"id": "wa", "name": "W", "kind": "whatsapp"})
    tenant.http.post("/ai/agents", json=agent("wa") | {"id": "a"})
    tenant.http.post("/ai/agents/a/publish", json={"expected_revision": "1"})
    tenant.http.post("/ai/agents/a/operation", json={"expected_revision": "1", "active": True, "mode": "automatic"})
    provider.script(small_talk("Recebi."))
    with Site() as site:
        site.script(Raw(200, content))
        part = {"type": "media", "url": site.url, "mediaType": given, "filename": 'a"\r\nb.html', "caption": "olha"}
        reply = tenant.client("turns:write").post("/turns/wa", json=turn() | {"input": {"parts": [part]}})
    assert reply.json()["outputs"] == [{"type": "text", "text": "Recebi."}]
    [conversation] = tenant.http.get("/ai/conversations").json()["data"]
    url = tenant.http.get(f"/ai/conversations/{conversation['id']}").json()["messages"][0]["parts"][0]["url"]

    file = tenant.client("data:read").get(url)

    assert (file.content == content, file.headers["content-type"]) == (True, served)
    assert file.headers["content-disposition"].startswith("attachment;")
    assert file.headers["x-content-type-options"] == "nosniff"
    assert error_of(tenant.client("turns:write", "data:write").get(url)) == (403, "forbidden")
    assert error_of(loopback_server.new_customer().http.get(url)) == (404, "not_found")
    assert loopback_server.client().get(url).status_code == 401
