import pytest

from atende_engine.core.errors import Invalid
from atende_server.cli.eval_router import LabelledResult, report
from atende_server.cli.labelled import read_labelled


def read(tmp_path, text, encoding="utf-8"):
    file = tmp_path / "casos.csv"
    file.write_bytes(text.encode(encoding))
    return read_labelled(file, ["vendas", "cobrança"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('text,intent\n"olá, e a fatura?",cobrança\nvai chover?,none\n', "utf-8"),
        ("Casos de março\r\n\r\nINTENÇÃO;Mensagem\r\nCobranca;olá, e a fatura?\r\n;vai chover?\r\n", "cp1252"),
        ("mensaje\tintención\nolá, e a fatura?\tcobrança\nvai chover?\tNinguna\n", "utf-16"),
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [("olá, e a fatura?", "cobrança"), ("vai chover?", "none")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,intent\noi,venda\n", "row 2: .*did you mean vendas"),
        ("text,team\noi,vendas\n", "row 1: exactly one heading must be one of intent"),
        ("text,intent\noi,vendas\n,vendas\n", "row 3: the text"),
    ],
)
def test_a_mistake_is_named_with_its_row(tmp_path, text, cause):
    with pytest.raises(Invalid, match=cause):
        read(tmp_path, text)


def test_each_threshold_shows_its_accuracy_and_what_local_first_would_settle():
    def trial(expected, name, confidence):
        verdict = {"intent_name": name, "confidence": confidence}
        return LabelledResult(expected, verdict | {"local": verdict})

    trials = [trial("a", "a", 0.95), trial("a", "b", 0.86), trial("b", "b", 0.65), trial("none", "a", 0.55)]

    lines = [" ".join(line.split()) for line in report(trials, 0.6)]

    assert lines[0] == "Accuracy at min_confidence 0.6: 75.0% (3/4)"
    assert {"1 a -> b", "0.5 50.0% (2/4) 50.0% (2/4) 50.0% (1/2)", "0.9 50.0% (2/4) 25.0% (1/4) 100.0% (1/1)"} < {
        *lines
    }
