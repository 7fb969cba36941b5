from base64 import b64encode

from tests.e2e.command import atende
from tests.e2e.harness import error_of

PLANS = "Tabela\r\nCódigo;Nome;Preço\r\n001;Básico;R$ 1.234,56\r\n002;Família;89,90\r\n".encode("cp1252")


def upload(http, content, collection="planos", **options):
    body = {"filename": "planos.csv", "content": b64encode(content).decode(), **options}
    return http.post(f"/ai/collections/{collection}/import", json=body)


def records(tenant, collection="planos"):
    return [record["data"] for record in tenant.http.get(f"/ai/collections/{collection}/records").json()["data"]]


def test_a_brazilian_spreadsheet_becomes_a_collection(tenant):
    assert error_of(upload(tenant.client("data:read"), PLANS)) == (403, "forbidden")
    assert error_of(upload(tenant.http, PLANS + b"003;Ouro;1,2,3")) == (422, "invalid")

    # The empty rows take it past the size of an ordinary body.
    assert upload(tenant.http, PLANS + (b" " * 999 + b"\n") * 1100).json() == {
        "created": 2,
        "updated": 0,
        "warnings": ["Left out as titles above the headings: row 1."],
        "outdated": False,
        "deleted": 0,
        "deleted_keys": [],
        "shared_ids": [],
    }

    assert records(tenant) == [
        {"codigo": "001", "nome": "Básico", "preco": 1234.56},
        {"codigo": "002", "nome": "Família", "preco": 89.9},
    ]


def test_an_export_is_downloaded_by_its_link_alone(server, tenant):
    params = {"columns": ["Nome", "Saldo"], "rows": [["=1+1", -2.5]], "format": "csv", "name": '../Relatório"\r\n1'}
    result = tenant.run(plan={"steps": [{"action": "exportToSpreadsheet", "params": params}]})
    url, anyone = result["steps"][0]["result"]["url"], server.client()

    response = anyone.get(url)

    assert url.startswith(f"{server.url}/files/")
    assert response.content == "Nome;Saldo\r\n'=1+1;-2,5\r\n".encode("utf-8-sig")
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert response.headers["content-disposition"].endswith("filename*=UTF-8''_Relat%C3%B3rio_1.csv")
    assert error_of(anyone.get(url[:-1])) == error_of(anyone.get(url.partition("?")[0])) == (404, "not_found")


def test_the_import_command_asks_before_it_adds_a_file_twice(server, tenant, tmp_path):
    (file := tmp_path / "Planos.csv").write_bytes(PLANS)

    first, second = (atende("import", file, server=server, token=tenant.token) for _ in range(2))

    assert first.stdout == "Created 2 and updated 0 in planos.\n"
    assert "Importing Planos.csv" in first.stderr
    assert second.returncode == 1
    assert len(records(tenant)) == 2


def test_apply_imports_a_file_only_when_it_has_changed(server, tenant, tmp_path):
    (tmp_path / "atende.yaml").write_text("imports:\n  - {collection: planos, file: planos.csv, key_column: codigo}\n")

    def apply(content):
        (tmp_path / "planos.csv").write_bytes(content)
        return atende("apply", tmp_path, "--yes", server=server, token=tenant.token).stdout

    assert 'create import "planos.csv"' in apply(PLANS)
    assert apply(PLANS) == "Nothing to change.\n"
    assert 'update import "planos.csv" (content)' in apply(PLANS.replace(b"89,90", b"99,90"))
    assert [record["preco"] for record in records(tenant)] == [1234.56, 99.9]


def test_both_commands_print_what_was_left_out(server, tenant, tmp_path):
    (tmp_path / "atende.yaml").write_text("imports:\n  - {collection: a, file: b.csv}\n")
    (tmp_path / "b.csv").write_text("Produto;Valor\nA;1\nB;2\nTotal;3\n")

    for command in (("apply", tmp_path, "--yes"), ("import", tmp_path / "b.csv")):
        done = atende(*command, server=server, token=tenant.token)
        assert "Left out as totals: row 4." in done.stdout + done.stderr
    assert [each["outdated"] for each in tenant.http.get("/ai/imports").json()["data"]] == [False, False]
