def analysis(**params):
    return {"plan": {"steps": [{"action": "analyzeDateMention", "params": params}]}}


def found(tenant, **params):
    return tenant.run(**analysis(**params))["steps"][0]["result"]["mentions"]


def test_tomorrow_is_counted_in_the_writers_time_zone(tenant):
    late_in_sao_paulo = "2026-03-11T02:30:00Z"

    assert found(tenant, text="pode ser amanhã?", reference=late_in_sao_paulo) == [
        {"text": "amanhã", "start": "2026-03-11", "end": "2026-03-11", "time": None, "ambiguous": False}
    ]
    assert (
        found(tenant, text="amanhã", reference=late_in_sao_paulo, timeZone="Europe/Lisbon")[0]["start"] == "2026-03-12"
    )
    assert found(tenant, text="amanhã", reference="2026-03-11T02:30:00")[0]["start"] == "2026-03-12"


def test_the_locale_decides_the_language_and_without_one_the_text_does(tenant):
    reference = "2026-03-10T10:00:00"

    assert found(tenant, text="tomorrow at 5pm", reference=reference)[0]["time"] == "17:00"
    assert found(tenant, text="05/04", reference=reference)[0]["start"] == "2026-04-05"
    assert found(tenant, text="05/04", reference=reference, locale="en-US")[0]["start"] == "2026-05-04"


def test_a_bad_reference_or_time_zone_is_named(tenant):
    for name, value in {"reference": "ontem", "timeZone": "Brasil/Recife"}.items():
        response = tenant.http.post("/runWithAgents", json=analysis(text="hoje", **{name: value}))

        assert response.status_code == 422
        assert name in response.text
