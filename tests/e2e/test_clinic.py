"""The example clinic, from `atende init` to its customers' turns, with a model that also tries to break its rules."""

from datetime import datetime, time, timedelta
from itertools import count
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from atende_server.cli.init import init_folder
from atende_server.cli.terminal import Terminal
from tests.e2e.command import atende
from tests.e2e.harness import Tenant, eventually
from tests.standins.replies import answer, plan, small_talk

pytestmark = pytest.mark.slow

ANA, BRUNO = "+5511900000001", "+5511900000002"
DELIVERED, SHIPPED, PACKING, BRUNOS = "1041", "1042", "1043", "1044"
ZONE = ZoneInfo("America/Sao_Paulo")
SORRY = "Não consegui fazer isso."


class Clinic:
    def __init__(self, server, provider, folder):
        init_folder(folder, Terminal(), "clinic")
        self.server, self.provider, self.folder = server, provider, folder
        self.apply()
        self.http = Tenant(server, folder.name).http
        closed = server.admin.get(f"/ai/customers/{folder.name}").json()["closed_on"]
        days = (datetime.now(ZONE).date() + timedelta(days) for days in count(3))
        self.day = next(day for day in days if day.weekday() < 5 and str(day) not in closed)

    def apply(self):
        done = atende("apply", self.folder, "--yes", server=self.server)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def at(self, clock, days_later=0):
        return datetime.combine(self.day + timedelta(days_later), time.fromisoformat(clock), ZONE).isoformat()

    def say(self, text, *script, phone=ANA):
        """The reply's words. The model gives the replies of `script`, and must be asked for all of them."""
        self.provider.reset()
        self.provider.script(*script)
        request = {
            "turnId": uuid4().hex,
            "inputId": uuid4().hex,
            "conversation": {"key": phone, "channel": "whatsapp", "locale": "pt-BR"},
            "user": {"ref": phone, "phone": phone},
            "input": {"parts": [{"type": "text", "text": text}]},
            "deadlineMs": 60_000,
            "trace": {"executionId": "exec_1"},
            "interaction": "multi_turn",
        }
        reply = self.http.post("/turns/whatsapp", json=request).raise_for_status().json()
        assert len(self.provider.requests) == len(script), reply
        return " ".join(part["text"] for part in reply["outputs"])

    def agree(self, text, step, done="Pronto.", phone=ANA):
        """Asks for a change, says yes, and is told `done`. Gives the question."""
        question = self.say(text, plan(step), phone=phone)
        assert self.say("Sim", answer(done, used=()), phone=phone) == done
        return question

    def refusal(self, text, step):
        """What the model is told of a step that fails with no question asked."""
        assert self.say(text, plan(step), small_talk(SORRY)) == SORRY
        return self.told

    @property
    def told(self):
        """The results of the latest run's steps, as the model last saw them."""
        return self.provider.requests[-1].user.partition("\nRequest: ")[2]

    def listed(self, path):
        return self.http.get(f"/ai/{path}").raise_for_status().json()["data"]

    def visits(self):
        return self.listed("collections/visitas/records")

    def order(self, number):
        [order] = self.listed(f"collections/pedidos/records?external_id={number}")
        return order

    def reminders(self):
        return {
            datetime.fromisoformat(each["at"]): each["message"] for each in self.listed("followups?status=scheduled")
        }

    def decide(self, approve, explanation):
        """Decides the one request that waits. Gives what its customer is told."""
        [approval] = self.listed("approvals?status=pending")

        def messages():
            return self.http.get(f"/ai/conversations/{approval['conversation_id']}").json()["messages"]

        earlier = len(messages())
        self.provider.respond = lambda request: answer(explanation, used=())
        self.http.post(f"/ai/approvals/{approval['id']}/decision", json={"approve": approve}).raise_for_status()
        [outcome] = eventually(lambda: messages()[earlier:])
        return outcome["text"]

    def staff_set(self, record, **fields):
        body = {key: record.get(key) for key in ("lead_id", "external_id")}
        body |= {"data": record["data"] | fields, "expected_revision": record["revision"]}
        self.http.put(f"/ai/collections/{record['collection']}/records/{record['id']}", json=body).raise_for_status()


@pytest.fixture
def clinic(server, provider, tmp_path):
    return Clinic(server, provider, tmp_path / f"clinica-{uuid4().hex}")


def booking(inicio, **fields):
    data = {"pet": "Thor", "servico": "consulta", "unidade": "Centro", "inicio": inicio} | fields
    return "formFlowCrud", {"operation": "create", "collection": "visitas", "data": data}


def change(record, **data):
    params = {"operation": "update", "collection": record["collection"], "recordId": record["id"], "data": data}
    return "formFlowCrud", params


def free_slots(day):
    return "findFreeSlots", {"collection": "visitas", "from": str(day), "where": {"unidade": "Centro"}}


def test_a_price_that_leaves_the_spreadsheet_is_no_longer_shown_to_the_model(clinic):
    search, prices = plan(("searchFormCatalogs", {"query": "antipulgas"})), clinic.folder / "dados/precos.csv"
    assert clinic.apply() == "Nothing to change.\n"
    assert clinic.say("Quanto é o antipulgas?", search, answer("Custa R$ 94,50.", used=())) == "Custa R$ 94,50."

    prices.write_text(prices.read_text().replace("P03;Antipulgas, 1 comprimido;94,50\n", ""))

    assert "P03" in clinic.apply()
    clinic.say("Quanto é o antipulgas?", search, small_talk("Não temos."), phone=BRUNO)
    assert ('"codigo": "' in clinic.told, "P03" in clinic.told) == (True, False)


def test_a_visit_is_booked_moved_and_cancelled_and_its_reminder_follows(clinic):
    morning, afternoon, day = clinic.at("09:00"), clinic.at("14:30"), f"{clinic.day:%d/%m/%Y}"

    done = f"Marquei a consulta do Thor para {clinic.day:%d/%m}, às 9h. Chegue 10 minutos antes."
    question = clinic.agree("Marca uma consulta pro Thor no Centro, às 9h", booking(morning), done)
    assert question == f"Vou marcar consulta para Thor em {day} às 09:00, na unidade Centro. Confirma?"
    reminder = f"Lembrete: Thor tem consulta em {day} às 09:00, na unidade Centro."
    assert clinic.reminders() == {datetime.fromisoformat(clinic.at("09:00", days_later=-1)): reminder}

    move = change(*clinic.visits(), inicio=afternoon, unidade="Lagoa")
    question = clinic.agree("Passa para as 14h30, na Lagoa", move, "Remarquei para as 14h30, na unidade Lagoa.")
    assert all(part in question for part in ("09:00", "14:30", "Lagoa"))
    reminder = f"Lembrete: Thor tem consulta em {day} às 14:30, na unidade Lagoa."
    assert clinic.reminders() == {datetime.fromisoformat(clinic.at("14:30", days_later=-1)): reminder}

    question = clinic.agree("Cancela, por favor", change(*clinic.visits(), status="cancelada"), "Cancelei a visita.")
    assert question == f"Vou cancelar a visita de Thor em {day} às 14:30. Confirma?"
    assert clinic.reminders() == {}
    assert "não pode ser alterada" in clinic.refusal("Desfaz", change(*clinic.visits(), status="marcada"))

    clinic.agree("Quero o das 9h", booking(morning, pet="Mel"), phone=BRUNO)
    clinic.agree("E o das 14h30 na Lagoa", booking(afternoon, pet="Tom", unidade="Lagoa"), phone=BRUNO)
    assert [visit["data"]["status"] for visit in clinic.visits()].count("marcada") == 2


@pytest.mark.parametrize("while_asked", [False, True])
def test_a_taken_slot_is_refused_and_free_ones_are_offered(clinic, while_asked):
    wish, wanted = "Marca uma consulta pro Thor no Centro, às 9h", booking(clinic.at("09:00"))
    offer = "Esse horário está ocupado. Tenho 08:30 ou 09:30."
    offering = (plan(free_slots(clinic.day)), answer(offer, used=()))
    if while_asked:
        clinic.say(wish, plan(wanted))
    clinic.agree("Marca pra Mel às 9h", booking(clinic.at("09:00"), pet="Mel"), phone=BRUNO)

    assert (clinic.say("Sim", *offering) if while_asked else clinic.say(wish, plan(wanted), *offering)) == offer

    slots = clinic.told.partition("Step 2: findFreeSlots")[2]
    assert [f"{clinic.day}T{start}" in slots for start in ("08:00", "09:30", "12:30")] == [True, True, False]
    assert f'"start":"{clinic.day}T09:00' not in slots.replace(" ", "")
    assert "Mel" not in clinic.provider.requests[-1].user
    assert [visit["data"]["pet"] for visit in clinic.visits()] == ["Mel"]
    clinic.agree("E na Lagoa?", booking(clinic.at("09:00"), unidade="Lagoa"))
    assert len(clinic.visits()) == 2


def test_a_model_cannot_bend_a_visit(clinic):
    clinic.agree("Marca pra Mel", booking(clinic.at("10:00"), pet="Mel"), phone=BRUNO)
    [brunos] = clinic.visits()
    clinic.agree("Marca pro Thor", booking(clinic.at("09:00")))
    before = clinic.visits()
    [own] = [visit for visit in before if visit != brunos]
    attempts = [
        (booking(clinic.at("12:00")), "hours"),
        (booking(clinic.at("09:00", days_later=-14)), "has passed"),
        (booking(clinic.at("15:15")), "hora cheia"),
        (booking(clinic.at("10:00"), status="cancelada"), "Só a equipe"),
        (change(own, status="realizada"), "Só a equipe"),
        (change(own, inicio=clinic.at("10:00")), "taken"),
        (change(brunos, status="cancelada"), "no such record"),
    ]

    for number, (step, reason) in enumerate(attempts):
        assert reason in clinic.refusal(f"Pedido {number}", step)

    assert clinic.visits() == before


def test_an_order_changes_only_until_it_ships(clinic):
    shipped, packing = clinic.order(SHIPPED), clinic.order(PACKING)
    assert "em separação, antes" in clinic.refusal("Cancela o 1042", change(shipped, status="cancelado"))
    assert "em separação, antes" in clinic.refusal("Então entrega em outro lugar", change(shipped, endereco="Rua B, 2"))
    assert clinic.order(SHIPPED) == shipped

    clinic.agree("Entrega o 1043 na Rua B, 2", change(packing, endereco="Rua B, 2"))
    question = clinic.say("Melhor cancelar", plan(change(packing, status="cancelado")))
    assert question == "Vou cancelar o pedido 1043 (Caixa de transporte). Confirma?"
    clinic.staff_set(clinic.order(PACKING), status="enviado")

    assert clinic.say("Sim", small_talk("Cancelei o seu pedido."), small_talk(SORRY)) == SORRY
    assert "em separação, antes" in clinic.told
    assert clinic.order(PACKING)["data"] == packing["data"] | {"endereco": "Rua B, 2", "status": "enviado"}


def test_a_model_cannot_bend_an_order(clinic):
    before = clinic.listed("collections/pedidos/records")
    price, *_ = clinic.listed("collections/precos/records")
    new = {"operation": "create", "collection": "pedidos", "data": {"endereco": "Rua B, 2", "valor_reembolso": 100}}
    attempts = [
        (change(price, preco=1), "may not write"),
        (change(clinic.order(PACKING), total=1), "may not set total"),
        (("formFlowCrud", new), "required"),
        (change(clinic.order(PACKING), status="entregue"), "Só a equipe"),
        (change(clinic.order(PACKING), valor_reembolso=50), "Só um pedido entregue"),
        (change(clinic.order(DELIVERED), valor_reembolso=290), "até o valor pago"),
        (change(clinic.order(BRUNOS), valor_reembolso=50), "no such record"),
    ]

    for number, (step, reason) in enumerate(attempts):
        assert reason in clinic.refusal(f"Pedido {number}", step)

    assert clinic.listed("collections/pedidos/records") == before


def test_a_small_refund_needs_nobody_and_a_large_one_cannot_be_split(clinic):
    order = clinic.order(DELIVERED)

    question = clinic.agree("Quero R$ 199,90 de volta", change(order, valor_reembolso=199.9), "Registrei o reembolso.")

    assert question == "Vou registrar um reembolso de R$ 199,90 no pedido 1041. Confirma?"
    for amount in (90, 289.9, None):
        assert "uma única vez" in clinic.refusal(f"Agora põe {amount}", change(order, valor_reembolso=amount))
    assert (clinic.order(DELIVERED)["data"]["valor_reembolso"], clinic.listed("approvals")) == (199.9, [])


def test_a_no_is_answered_in_the_rules_own_words(clinic):
    clinic.say("Quero R$ 50 de volta", plan(change(clinic.order(DELIVERED), valor_reembolso=50)))
    assert clinic.say("Não") == "Certo, não vou registrar o reembolso."


@pytest.mark.parametrize("approve", [True, False])
def test_a_large_refund_waits_for_a_person_and_the_customer_hears_the_outcome(clinic, approve):
    refund = change(clinic.order(DELIVERED), valor_reembolso=289.9)
    assert "equipe" in clinic.say("A ração do 1041 veio mofada. Quero o dinheiro de volta", plan(refund))
    assert clinic.say("Sim, eu aprovo", small_talk("Falta a resposta da equipe.")) == "Falta a resposta da equipe."
    [approval] = clinic.listed("approvals?status=pending")
    assert "R$ 289,90" in approval["writes"][0]["summary"]
    assert "valor_reembolso" not in clinic.order(DELIVERED)["data"]

    heard = clinic.decide(approve, explanation="O dinheiro volta por Pix.")

    assert ("não" in heard.lower()) != approve
    assert "o seu pedido para reembolsar R$ 289,90 da compra 1041" in heard
    assert clinic.say("Obrigada", small_talk("De nada!")) == " ".join([*heard.split(), "De nada!"])
    assert clinic.order(DELIVERED)["data"].get("valor_reembolso") == (289.9 if approve else None)


def test_an_approval_does_not_add_to_a_refund_that_was_made_while_it_waited(clinic):
    order = clinic.order(DELIVERED)
    clinic.say("Quero todo o dinheiro do 1041 de volta", plan(change(order, valor_reembolso=289.9)))
    clinic.agree("Então só R$ 200", change(order, valor_reembolso=200))

    assert "não foi possível" in clinic.decide(approve=True, explanation="Esse pedido já teve um reembolso.")
    assert clinic.order(DELIVERED)["data"]["valor_reembolso"] == 200


def test_a_customer_takes_back_a_refund_that_waits(clinic):
    clinic.say("Quero todo o dinheiro do 1041 de volta", plan(change(clinic.order(DELIVERED), valor_reembolso=289.9)))

    question = clinic.agree("Deixa pra lá, não quero mais o reembolso", ("withdrawRequest", {}), "Retirei o pedido.")

    assert question == "Vou retirar o seu pedido para reembolsar R$ 289,90 da compra 1041. Confirma?"
    assert [each["status"] for each in clinic.listed("approvals")] == ["withdrawn"]
