from uuid import uuid4

from tests.e2e.command import atende
from tests.e2e.harness import ADMIN_TOKEN


def test_a_customers_texts_are_set_changed_and_removed(server, tmp_path):
    id = str(uuid4())

    def apply(lines):
        (tmp_path / "atende.yaml").write_text(f"customer:\n  id: c{id}\n  name: Loja\n{lines}")
        return atende("apply", tmp_path, "--yes", server=server)

    for lines, stored in [
        ("  texts: {dont_know: Não sei., closed: Fechado.}", {"dont_know": "Não sei.", "closed": "Fechado."}),
        ("  texts:\n    dont_know: |\n      Sei lá.\n    closed:", {"dont_know": "Sei lá.\n"}),
        ("  locale: es-MX", {"dont_know": "Sei lá.\n"}),
        ("  texts: {}", {}),
        ("  texts: {failure: Falhou.}", {"failure": "Falhou."}),
        ("  texts:", {}),
    ]:
        assert apply(lines).stdout.endswith("Made 1 change.\n")
        texts = server.client(ADMIN_TOKEN).get(f"/ai/customers/c{id}").json()["texts"]
        assert {name: text for name, text in texts.items() if text} == stored
        assert apply(lines).stdout == "Nothing to change.\n"

    refusal = apply("  texts:\n    failure: Falhou.\n    dont_now: Não sei.").stderr
    assert "line 6: customer.texts.dont_now: unknown key (did you mean dont_know?)" in refusal


def test_a_customers_hours_are_set_changed_and_removed(server, tmp_path):
    id = f"c{uuid4()}"

    def apply(lines):
        (tmp_path / "atende.yaml").write_text(f"customer:\n  id: {id}\n  name: Loja\n{lines}")
        return atende("apply", tmp_path, "--yes", server=server)

    for lines, monday, closed_on in [
        ('  hours: {mon: ["08:00-12:00"]}\n  closed_on: [2027-02-09]', ["08:00-12:00"], ["2027-02-09"]),
        ("  hours: {tue: [09:00-24:00]}", [], ["2027-02-09"]),
        ("  hours:\n  closed_on: []", None, []),
    ]:
        assert apply(lines).stdout.endswith("Made 1 change.\n")
        customer = server.client(ADMIN_TOKEN).get(f"/ai/customers/{id}").json()
        assert ((customer.get("hours") or {}).get("mon"), customer["closed_on"]) == (monday, closed_on)
        assert apply(lines).stdout == "Nothing to change.\n"

    assert "line 4: customer.hours.seg: unknown key" in apply("  hours: {seg: [08:00-12:00]}").stderr
