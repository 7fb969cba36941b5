import pytest

from atende_engine.core.errors import Invalid
from atende_server.cli.apply.folder import read_folder
from tests.e2e.starter import Starter


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("    kind: web", "\tkind: web", "has a tab"),
        ("    kind: web", "   kind: web", "the indentation does not match"),
        ("    kind: web", "      kind: web", "check the indentation"),
        ("  - name: Atendente", "  - name Atendente\n    x: y", "the colon above"),
        ("  - name: Atendente", "  -name: Atendente", "a list's dash needs a space"),
        ("# tool_servers:", "---", "remove this ---"),
        ("mode: automatic", "actions:", "agents[0].actions: must be a list"),
        ("end_user_access: public", "end_user_readable:", "collections[0].end_user_readable: must be a list"),
        ("end_user_access: public", "end_user_writable:", "collections[0].end_user_writable: must be a list"),
        ("kind: web", "kind web", "a key needs a colon and a space"),
        ("kind: web", "kind:web", "a key needs a colon and a space"),
        ("      Ajude com", "    Ajude com", "a text's next lines an indent"),
        ("Horários e endereço", "Horários: e endereço", 'put a value that holds ": " in quotes'),
        ("Horários e endereço", "@loja", "starts with a symbol in quotes"),
        ("Horários e endereço", "*Horários*", "starts with a symbol in quotes"),
        ("Horários e endereço", "*segredo", "starts with a symbol in quotes"),
        ("Horários e endereço", "'Horários' e endereço", "quote all of it"),
        ("Horários e endereço", "[Horários]", "documents[0].title: must be text; put it in quotes"),
        ("documentos/horarios.md", '"documentos\\horarios.md"', "a backslash is special"),
        ("documentos/horarios.md", "documentos/horario.md", "there is no file documentos/horario.md"),
        ("name: Site", "name: 'Site", "a quote opens here"),
        ("name: Site", 'name: "Site', "a quote opens here"),
        ("# tool_servers:", "tool_servers: '", "a quote is never closed"),
        ("name: Site", "name:", "channels[0].name: has no value"),
        ("id: site", "id: meu site", "channels[0].id: must have no spaces or accents"),
        ("{type: number}", "{type: number", "a { is not closed"),
        ("mode: automatic", "actions: [ragSearch", "a [ is not closed"),
        ("mode: automatic", "actions: ragSearch", "agents[0].actions: must be a list"),
        ("mode: automatic", "actions: - ragSearch", "start a list on the line below"),
        ("mode: automatic", "mode: automático", "agents[0].mode: must be 'automatic' or 'assisted'"),
        ("mode: automatic", "active: false", "agents[0].active: is already on line"),
        ("mode: automatic", "model: gpt-4o", "agents[0].model: must hold keys and values (provider, model"),
        ("    active: true", "    active: sim", "agents[0].active: must be true or false"),
        ("kind: web", "kind: web\n    handoff_minutes: 1h", "handoff_minutes: must be a whole number"),
        ("  locale: pt-BR", "  monthly_budget_usd: 10,50", "must be a number, such as 0.5"),
        ("America/Sao_Paulo", "America/São Paulo", "customer.time_zone: must be an IANA time zone"),
        ("    schema:", "    shema:", "unknown key (did you mean schema?)"),
        ("\nimports:", "\ndocuments:", "documents: is already on line"),
    ],
)
def test_a_newcomers_mistake_names_its_file_and_line(tmp_path, old, new, rule):
    starter = Starter(tmp_path / "loja")
    line = starter.edit(old, new)

    with pytest.raises(Invalid) as refusal:
        read_folder(starter.folder, {})

    assert refusal.value.message.startswith(f"{starter.file}, line {line}: ")
    assert rule in refusal.value.message
    assert "segredo" not in refusal.value.message


def test_a_list_that_is_written_as_null_is_left_out(tmp_path):
    starter = Starter(tmp_path / "loja")
    starter.edit("mode: automatic", "actions: null")

    assert read_folder(starter.folder, {}).business.agents[0].actions is None


def test_a_folder_with_no_business_says_how_to_get_one(tmp_path):
    with pytest.raises(Invalid, match=r"there is no .*atende\.yaml.*`atende init`"):
        read_folder(tmp_path, {})
