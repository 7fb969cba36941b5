from uuid import uuid4

from atende_server.cli.apply.kinds import DocumentEntry
from tests.e2e.command import atende


def test_apply_prints_what_was_left_out_of_a_file(server, tmp_path):
    id = f"c{uuid4()}"
    (tmp_path / "a.html").write_text("Mesa<p hidden>custo")
    documents = "documents: [{title: Preços, visibility: public, file: a.html}]"
    (tmp_path / "atende.yaml").write_text(f"customer: {{id: {id}, name: Loja}}\n{documents}")
    warning = 'Warning: Preços: Hidden text was left out: after "Mesa".'
    assert warning in atende("apply", tmp_path, "--yes", server=server).stdout
    assert atende("apply", tmp_path, "--yes", server=server).stdout == "Nothing to change.\n"


def test_an_outdated_document_is_sent_again(tenant):
    stored = tenant.add_document("Preços", "Mesa")
    entry = DocumentEntry(title="Preços", visibility=stored["visibility"], text="Mesa")
    assert entry.differences(stored) == []
    assert entry.differences(stored | {"outdated": True}) == ["outdated"]
