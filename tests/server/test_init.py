import shlex
from pathlib import Path

import pytest

from atende_engine.core.errors import Invalid
from atende_server.cli.apply.folder import read_folder
from atende_server.cli.examples import FOLDERS
from atende_server.cli.init import init_folder
from atende_server.cli.terminal import Terminal
from tests.e2e.starter import Starter


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("Padaria São João", "padaria-sao-joao"),
        ("açaí.com.br", "acai-com-br"),
        (".oculta", "oculta"),
        ("007", "007"),
        ("2026", "2026"),
        ("null", "null"),
        ('- Zé: "o #1" {a} [b] \\n & *c', "ze-o-1-a-b-n-c"),
        ("${HOME} $${x}", "home-x"),
        ("Café ☕🍰", "cafe"),
        ("a" * 63 + " loja", "a" * 63),
    ],
)
def test_the_customer_is_named_after_the_folder(tmp_path, name, id):
    customer = read_folder(Starter(tmp_path / name).folder, {}).business.customer

    assert (customer.name, customer.id) == (name, id)


@pytest.mark.parametrize("example", FOLDERS)
def test_every_example_is_written_under_its_new_name(tmp_path, example):
    init_folder(tmp_path / "Meu negócio", Terminal(), example)

    customer, original = (
        read_folder(each, {}).business.customer for each in (tmp_path / "Meu negócio", FOLDERS[example])
    )

    assert customer == original.model_copy(update={"id": "meu-negocio", "name": "Meu negócio"})


def test_names_with_no_latin_letter_are_different_customers(tmp_path):
    one, other = (read_folder(Starter(tmp_path / name).folder, {}).business.customer for name in ("寿司", "茶屋"))

    assert (one.name, other.name) == ("寿司", "茶屋")
    assert one.id != other.id


def test_the_current_folder_gives_its_name_and_keeps_its_files(tmp_path, monkeypatch):
    folder = tmp_path / "Sa\u0303o\nJoa\u0303o"
    folder.mkdir()
    (folder / "notas.txt").write_text("minhas")
    monkeypatch.chdir(folder)

    assert read_folder(Starter(Path()).folder, {}).business.customer.name == "São João"
    assert (folder / "notas.txt").read_text() == "minhas"


@pytest.mark.parametrize("name", ["Zé's $(loja)", "-loja"])
def test_the_printed_command_can_be_pasted(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    init_folder(Path(name), Terminal())

    _, _, argument = shlex.split(next(line for line in capsys.readouterr().out.splitlines() if "atende apply" in line))
    assert Path(argument, "atende.yaml").is_file()
    assert not argument.startswith("-")


@pytest.mark.parametrize(
    ("taken", "message"),
    [
        ("loja/atende.yaml", "atende.yaml already exists"),
        ("loja/documentos/horarios.md", "horarios.md already exists"),
        ("loja/documentos", "cannot make .*documentos: File exists"),
        ("loja", "cannot make .*loja: File exists"),
    ],
)
def test_a_file_in_the_way_leaves_everything_as_it_was(tmp_path, taken, message):
    (tmp_path / taken).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / taken).write_text("meu")
    before = contents(tmp_path)

    with pytest.raises(Invalid, match=message):
        Starter(tmp_path / "loja")

    assert contents(tmp_path) == before


def test_a_name_that_no_customer_can_have_is_refused(tmp_path):
    with pytest.raises(Invalid, match="1 to 80 characters"):
        Starter(tmp_path / ("a" * 81))

    assert contents(tmp_path) == {}


def test_every_block_that_is_commented_out_is_valid(tmp_path):
    starter = Starter(tmp_path / "loja")
    starter.uncomment()

    business = read_folder(starter.folder, {"OPENAI_API_KEY": "sk-1", "PEDIDOS_TOKEN": "t"}).business

    assert business.customer.model.credential == business.credentials[0].name
    assert [len(each) for each in (business.channels, business.agents, business.routers)] == [2, 3, 1]
    assert business.webhooks[0].events == ["handoff.requested", "message.outbound"]
    assert business.tool_servers[0].end_user_tools == ["consultar_pedido"]
