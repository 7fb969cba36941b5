from tests.e2e.harness import error_of

ASKED = {"contact": "+55 11 98765-1234"}


def test_a_person_is_exported_and_erased_by_their_own_customer_alone(tenant, other_tenant):
    tenant.http.post("/ai/collections/leads/records", json={"data": {"name": "Zuleica", "phone": "11987651234"}})
    tenant.run(
        instructions="olá",
        plan={"steps": [{"action": "respondToUser", "params": {"message": "Oi!"}}]},
        onBehalfOf={"ref": "z", "phone": "11987651234"},
        conversationKey="z",
    )

    assert not any(other_tenant.http.post("/ai/privacy/erase", json=ASKED).json().values())
    assert error_of(tenant.client("data:read").post("/ai/privacy/erase", json=ASKED)) == (403, "forbidden")
    assert error_of(tenant.http.post("/ai/privacy/erase", json={"contact": " "})) == (422, "invalid")
    held = tenant.http.post("/ai/privacy/export", json=ASKED).json()
    erased = tenant.http.post("/ai/privacy/erase", json=ASKED).json()

    assert held["leads"][0]["data"]["name"] == "Zuleica"
    assert [said["text"] for said in held["conversations"][0]["messages"]] == ["olá", "Oi!"]
    assert erased == {
        "records": 1,
        "conversations": 1,
        "runs": 1,
        "followups": 0,
        "operator_runs": 0,
        "records_left": [],
    }
    assert not any(tenant.http.post("/ai/privacy/export", json=ASKED).json().values())
    assert tenant.http.get(f"/ai/runs/{held['runs'][0]['id']}").json()["error_code"] == "erased"
