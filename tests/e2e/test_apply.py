import re
from contextlib import closing
from uuid import uuid4

import pytest

from atende_engine.core.errors import Invalid
from atende_server.cli.apply.folder import read_folder
from atende_server.cli.client import Api
from tests.e2e.command import atende
from tests.e2e.harness import ADMIN_TOKEN

BUSINESS = """\
customer:
  id: ${CUSTOMER}
  name: Padaria São João
documents:
  - title: Horários
    file: horarios.md
    visibility: public
  - title: Cofre
    text: A senha do cofre é ${SAFE_CODE}.
    visibility: internal
"""
SECRET = "abre-te-sesamo"
VARIABLES = {"CUSTOMER": "padaria", "SAFE_CODE": SECRET}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "padaria"
    folder.mkdir()
    (folder / "atende.yaml").write_text(BUSINESS)
    (folder / "horarios.md").write_text("Abrimos às 6h.")
    return folder


@pytest.fixture
def apply(server, folder, tenant):
    def apply(*flags, **options):
        done = atende("apply", folder, *flags, server=server, **VARIABLES | {"CUSTOMER": tenant.id} | options)
        assert SECRET not in done.stdout + done.stderr
        return done

    return apply


def edit(folder, old, new):
    file = folder / "atende.yaml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def documents(tenant):
    return {document["title"]: document for document in tenant.http.get("/ai/documents").json()["data"]}


def test_a_new_business_is_created_and_the_second_time_changes_nothing(apply, server):
    id = str(uuid4())

    assert apply(typed="y\n", CUSTOMER=id).stdout.splitlines() == [
        '  create customer "Padaria São João"',
        '  create document "Horários"',
        '  create document "Cofre"',
        "Made 3 changes.",
    ]
    assert apply(CUSTOMER=id).stdout == "Nothing to change.\n"

    admin = server.client(ADMIN_TOKEN, **{"X-Host-Id": id})
    hours, safe = admin.get("/ai/documents").json()["data"]
    assert (hours["visibility"], safe["visibility"], safe["revision"]) == ("public", "internal", "1")
    assert admin.get(f"/ai/documents/{safe['id']}").json()["text"] == f"A senha do cofre é {SECRET}."


def test_edits_and_removals_reach_only_what_apply_made(apply, folder, tenant):
    by_hand = tenant.add_document("Cofre", "Feito à mão.", external_id="Cofre")
    apply("--yes")
    (folder / "horarios.md").write_text("Abrimos às 7h.")
    (folder / "atende.yaml").write_text(BUSINESS.partition("  - title: Cofre")[0].replace("public", "internal"))

    assert apply("--yes").stdout.splitlines() == [
        '  update document "Horários" (visibility, content)',
        '  delete document "Cofre"',
        "Made 2 changes.",
    ]

    hours = documents(tenant)["Horários"]
    assert tenant.http.get("/ai/documents").json()["data"] == [by_hand, hours]
    assert hours["visibility"] == "internal"
    assert tenant.http.get(f"/ai/documents/{hours['id']}").json()["text"] == "Abrimos às 7h."


def test_a_list_is_read_past_its_first_page(server, tenant, other_tenant):
    with closing(Api(server.url, ADMIN_TOKEN)) as api:
        assert {tenant.id, other_tenant.id} <= {found["id"] for found in api.listed("/ai/customers", page_size="1")}


def test_settings_that_the_file_leaves_out_are_kept(apply, server):
    other = server.new_customer(time_zone="America/Manaus", disabled_actions=["recursiveSearch"])

    assert 'update customer "Padaria São João" (name)' in apply("--yes", "--customer", other.id).stdout

    stored = server.admin.get(f"/ai/customers/{other.id}").json()
    assert stored["name"] == "Padaria São João"
    assert (stored["time_zone"], stored["disabled_actions"]) == ("America/Manaus", ["recursiveSearch"])


@pytest.mark.parametrize("typed", ["", "n\n"])
def test_nothing_changes_without_a_yes(apply, tenant, typed):
    done = apply(typed=typed)

    assert done.returncode == 1
    assert 'create document "Horários"' in done.stdout
    assert documents(tenant) == {}


def test_a_key_applies_to_its_own_customer(apply, server, tenant, other_tenant):
    done = apply("--yes", token=other_tenant.token)

    assert "need the admin token" in done.stderr
    assert sorted(documents(other_tenant)) == ["Cofre", "Horários"]
    assert documents(tenant) == {}
    assert server.admin.get(f"/ai/customers/{other_tenant.id}").json()["name"] == "Outra loja"


def test_an_unreadable_file_stops_everything_before_the_first_change(apply, folder, tenant):
    (folder / "tabela.pdf").write_bytes(b"not a PDF")
    (folder / "atende.yaml").write_text(BUSINESS + "  - {title: Tabela, file: tabela.pdf, visibility: public}\n")

    done = apply("--yes")

    assert done.returncode == 1
    assert "line 11: documents[2]: content: the file is damaged" in done.stderr
    assert documents(tenant) == {}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    file:", "\tfile:", "line 6: not valid YAML: has a tab"),
        ("id: ", "id:\xa0", "line 2: not valid YAML: has a tab or a non-breaking space"),
        ("A senha do cofre é", f"{SECRET}: b:", "line 9: not valid YAML"),
        ("documents:", "documentos:", "line 4: documentos: unknown key (did you mean documents?)"),
        ("  name:", "  timezone: UTC\n  name:", "line 3: customer.timezone: unknown key (did you mean time_zone?)"),
        ("public", "public\n    visibility: internal", "line 8: documents[0].visibility: is already on line 7"),
        ("internal", "${SAFE_CODE}", "line 10: documents[1].visibility: must be 'public' or 'internal'"),
        ("    visibility: internal\n", "", "line 8: documents[1].visibility: required"),
        ("horarios.md", "horario.md", "line 6: documents[0].file: there is no file horario.md"),
        ("horarios.md", "../horarios.md", "line 6: documents[0].file: ../horarios.md is outside the folder"),
        ("    file: horarios.md\n", "", "line 5: documents[0]: give either file or text"),
        ("Cofre", "Horários", "line 8: documents[1].title: the document on line 5 has it too"),
        ("Cofre", "1.10", "line 8: documents[1].title: must be text; put it in quotes"),
        ("Cofre", "${SAFE_CODE}", "line 8: documents[1].title: is printed"),
        ("Cofre", "!secret cofre", "line 8: documents[1].title: YAML tags are not read"),
        ("Cofre", "&loop [*loop]", "line 8: goes past 32 levels"),
        ("SAFE_CODE", "UNSET", "line 9: documents[1].text: the environment variable UNSET is not set"),
        (BUSINESS, "# Nothing yet.", "line 1: the file is empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(folder, old, new, message):
    edit(folder, old, new)

    with pytest.raises(Invalid, match=re.escape(message)) as refusal:
        read_folder(folder, VARIABLES)

    assert SECRET not in refusal.value.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(folder, encoding):
    clean = read_folder(folder, VARIABLES).business
    (folder / "atende.yaml").write_text(BUSINESS, encoding=encoding, newline="\r\n")

    assert read_folder(folder, VARIABLES).business == clean


@pytest.mark.parametrize(("written", "read"), [("no", "no"), ("007", "007"), ("18:30", "18:30"), ("$${X}", "${X}")])
def test_text_stays_as_written(folder, written, read):
    edit(folder, "Cofre", written)

    assert read_folder(folder, VARIABLES).business.documents[1].title == read


@pytest.mark.slow
def test_a_row_that_left_a_public_spreadsheet_is_listed_before_it_is_deleted(apply, folder):
    (folder / "atende.yaml").write_text(
        "collections: [{name: precos, end_user_access: public, schema: {properties: {preco: {type: number}}}}]\n"
        "imports: [{collection: precos, file: precos.csv, key_column: sku}]\n"
        "customer: {id: '${CUSTOMER}', name: Loja}"
    )
    (folder / "precos.csv").write_text("sku,preco\nbanho,50\ntosa,70")
    assert "Made" in apply("--yes").stdout
    (folder / "precos.csv").write_text("sku,preco\nbanho,a combinar")
    edit(folder, "type: number", "type: [number, string]")

    for flags in ((), ("--yes",)):
        done = apply(*flags)
        assert 'delete record "tosa"' in done.stdout, done.stderr
    assert "Made" in done.stdout, done.stderr
    assert "Nothing to change" in apply().stdout


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), ["ab", "ba"])
def test_a_row_that_moves_to_another_file_keeps_its_record_until_no_file_has_it(apply, folder, tenant, old, new):
    def write(**rows):
        for name, more in rows.items():
            (folder / f"{name}.csv").write_text(f"sku,preco\n{name},1\n{more}")
        done = apply("--yes")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def stored():
        found = tenant.http.get("/ai/collections/precos/records?external_id=tosa").json()["data"]
        return [(each["id"], each["data"]["preco"]) for each in found]

    (folder / "atende.yaml").write_text(
        "collections: [{name: precos, end_user_access: public, schema: {properties: {preco: {type: number}}}}]\n"
        "imports: [{collection: precos, file: a.csv, key_column: sku},\n"
        "  {collection: precos, file: b.csv, key_column: sku}]\n"
        "customer: {id: '${CUSTOMER}', name: Loja}"
    )
    write(**{old: "tosa,70", new: ""})
    [(id, _)] = stored()

    assert "delete" not in write(**{old: "", new: "tosa,80"})
    assert (stored(), write()) == ([(id, 80)], "Nothing to change.\n")

    assert 'delete record "tosa"' in write(**{new: ""})
    assert stored() == []
