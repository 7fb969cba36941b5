import json
from types import SimpleNamespace

import pytest

from atende_engine.privacy.people import Person, User
from atende_engine.privacy.traces import Traces
from atende_engine.records.contacts import Contact

RUN = "0190a1b2-c3d4-7e5f-8a9b-0c1d2e3f4a5b"
BARCODE = 34191790010104351004791020150008
HER = Person(
    users={User("wa", "crm-4711/b")},
    contacts={Contact("phone", "+5511987651234"), Contact("email", "zú.x@a-b.com"), Contact("legal_id", "52998224725")},
    names={"Zé Conceição"},
    records=[],
    conversations=[SimpleNamespace(id="0190a1b2-c3d4-7e5f-8a9b-ffffffffffff", key="Sala 2026.03")],
    run_ids=[RUN],
    followups=[],
)
SAID = ["minha senha do portal é quiabofrito", "a" * 100, 'ele disse "não" e desligou', str(BARCODE)]
MENTIONS = [
    *(
        "ZE CONCEICAO",
        "ze\u0301_conceic\u0327a\u0303o",
        "Zé\nConceição",
        "\uff3aé Conceição",
        json.dumps("Zé Conceição"),
    ),
    *("(11) 9 8765-12.34", "+55 11 8765 1234", "8\u00a0765-1234", 11987651234, 11987651234.0),
    *("ZU.X@A-B.COM", "529.982.247-25", "o CRM-4711/B", "sala 2026.03", f"ver {RUN}.", *SAID, "a" * 80 + "b", BARCODE),
]
OTHERS = ["Conceição", "Maria Conceição", "(21) 98765-1234", "azu.x@a-b.com", "minha senha do portal", RUN[9:], None]


@pytest.mark.parametrize("escapes", [False, True])
def test_a_stored_body_mentions_a_person_however_it_is_spelt_and_escaped(escapes):
    traces = Traces(HER, SAID, [])

    def mentions(value):
        return traces.are_in_json(json.dumps({"data": {"n": 1, "obs": ["x", value]}}, ensure_ascii=escapes))

    assert list(filter(mentions, [*MENTIONS, *OTHERS])) == MENTIONS
