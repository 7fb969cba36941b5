import pytest

from tests.e2e.command import atende


@pytest.mark.slow
def test_a_removed_row_leaves_search_sql_and_the_reminders(server, tenant, tmp_path):
    fields = {"nome": {"type": "string"}, "inicio": {"type": "string", "format": "date-time"}}
    reminders = [{"field": "inicio", "hours_before": 1, "message": "{nome}"}]
    collection = {"name": "aulas", "schema": {"properties": fields}, "end_user_access": "public"}
    assert tenant.http.post("/ai/collections", json=collection | {"reminders": reminders}).is_success

    def load(*names):
        (file := tmp_path / "aulas.csv").write_text("nome,inicio\n" + "".join(f"{n},20/03/2099 09:00\n" for n in names))
        flags = ("--key-column", "nome", "--remove-missing", "--customer", tenant.id)
        return atende("import", file, *flags, server=server).stdout

    def places_with_xadrez():
        steps = [("queryDatabase", {"sql": "SELECT nome FROM aulas"}), ("searchFormCatalogs", {"query": "xadrez"})]
        plans = [{"plan": {"steps": [{"action": name, "params": params}]}} for name, params in steps]
        answers = [tenant.http.post("/runWithAgents", json=plan) for plan in plans]
        assert all(answer.is_success for answer in answers), [answer.text for answer in answers]
        return ["Xadrez" in answer.text for answer in (*answers, tenant.http.get("/ai/followups"))]

    load("Yoga", "Xadrez")
    assert places_with_xadrez() == [True] * 3
    assert 'Deleted record "Xadrez"' in load("Yoga")
    assert places_with_xadrez() == [False] * 3
