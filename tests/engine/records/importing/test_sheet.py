import io
from datetime import date, datetime

import pytest
from xlsxwriter import Workbook

from atende_engine.core.errors import Invalid
from atende_engine.records.importing.sheet import Target, read_sheet

CLEAN = "nome,cep,preco,inicio\nJoão,01310100,1234.56,2026-12-31\nConceição,20040020,-8.5,2026-03-05\n"
BRAZILIAN = (
    "Nome;CEP;Preço;Início\r\nJoão;01310100;R$ 1.234,56;31/12/2026\r\nConceição;20040020;-R$ 8,50;05/03/2026\r\n"
)
RECORDS = [
    {"nome": "João", "cep": "01310100", "preco": 1234.56, "inicio": "2026-12-31"},
    {"nome": "Conceição", "cep": "20040020", "preco": -8.5, "inicio": "2026-03-05"},
]


def xlsx(**sheets):
    content = io.BytesIO()
    with Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for y, row in enumerate(rows):
                sheet.write_row(y, 0, row)
    return content.getvalue()


def read(content, collection="planos", **target):
    content = content.encode() if isinstance(content, str) else content
    _, records = read_sheet(".csv", content, Target(collection=collection, this_year=2026, **target))
    return [fields for _, fields in records]


def column(*cells, schema=None, **target):
    text = "n\tvalor\n" + "".join(f"x\t{cell}\n" for cell in cells)
    return [fields.get("valor") for fields in read(text, properties={"valor": schema} if schema else {}, **target)]


SAVED = {
    "clean": CLEAN,
    "Windows-1252": BRAZILIAN.encode("cp1252"),
    "UTF-16 with tabs": BRAZILIAN.replace(";", "\t").encode("utf-16"),
    "a sep line": ("sep=|\r\n" + BRAZILIAN.replace(";", "|")).encode("utf-8-sig"),
    "titles": "Planos, março, 2026\nGerado em:;01/03/2026\n;;;\n" + BRAZILIAN,
    "empty rows and columns": "".join(f";{line};;\n\n" for line in BRAZILIAN.splitlines()),
    "a repeated header": CLEAN.replace("Conceição", "nome,cep,preco,inicio\nConceição"),
    "accents apart": CLEAN.replace("ã", "a\u0303"),
    "a rule": CLEAN + "---,---\n",
    "a postcode with decimals": CLEAN.replace("01310100", "1310100.0"),
    "a total": BRAZILIAN + "Total;;1.226,06;\r\n",
    "American": "NOME, CEP, PRECO, INICIO\n"
    'João, ="01310100", "$1,234.56", 12/31/26\nConceição, 20040020, (8.50), 3/5/26',
    "named months": CLEAN.replace("2026-12-31", "31 de dezembro de 2026").replace("2026-03-05", "05-mar-26"),
    "typed cells": xlsx(
        Folha=[
            ["Planos"],
            [],
            [None, "Nome", "CEP", "Preço", "Início"],
            [None, "João", 1310100, 1234.56, date(2026, 12, 31)],
            [None, "Conceição", 20040020, "-8,50", datetime.fromisoformat("2026-03-05")],
        ],
        Vazia=[],
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(way):
    assert read(SAVED[way]) == RECORDS


@pytest.mark.parametrize(
    ("cells", "schema", "values"),
    [
        (["1.234", "2,5"], None, [1234, 2.5]),
        (["1.234", "2.5"], None, [1.234, 2.5]),
        (["R$ 1.234", "-"], None, [1234, None]),
        (["1.000"], {"type": "integer"}, [1000]),
        (["007", "12"], None, ["007", "12"]),
        (["11987654321"], None, ["11987654321"]),
        (["1,50", "a combinar", "2,50"], None, [1.5, "a combinar", 2.5]),
        (["1,50", "Sob consulta"], {"type": ["string", "number"]}, [1.5, "Sob consulta"]),
        (["20%", "12,5%"], {"type": "number"}, [0.2, 0.125]),
        (["46402"], {"format": "date"}, ["2027-01-15"]),
        (["46402"], None, [46402]),
        (["12", "31/12/2026"], {"type": "string"}, ["12", "31/12/2026"]),
        (["007"], {"type": ["null", "number"]}, [7]),
        (["Sim", "NÃO"], {"type": "boolean"}, [True, False]),
        (["MEDIA"], {"enum": ["baixa", "média"]}, ["média"]),
        (["a; b"], {"type": "array"}, [["a", "b"]]),
        (["01/02/2026", "15/03/55"], None, ["2026-02-01", "1955-03-15"]),
        (["01/02/2026 2:30 PM", "2026-02-02"], None, ["2026-02-01T14:30:00", "2026-02-02T00:00:00"]),
        (["01/02/2026 14:30"], {"format": "date-time"}, ["2026-02-01T14:30:00-03:00"]),
    ],
)
def test_a_column_is_typed_by_its_schema_or_else_by_its_cells(cells, schema, values):
    assert column(*cells, schema=schema, time_zone="America/Sao_Paulo") == values


def test_the_locale_orders_dates_that_the_file_leaves_open():
    assert column("01/02/2026", month_first=True) == ["2026-01-02"]
    assert column("01/02/2026", "13/02/2026", month_first=True) == ["2026-02-01", "2026-02-13"]


def test_portuguese_and_spanish_headings_land_in_the_built_in_fields():
    assert read("Nome;Telefone;Celular;E-mail;CPF;ID\nAna;1133334444;11987654321;a@b.co;1234567890;7", "leads") == [
        {
            "name": "Ana",
            "phone": "1133334444",
            "celular": "11987654321",
            "email": "a@b.co",
            "legal_id": "01234567890",
            "source_id": "7",
        }
    ]
    assert read("Protocolo;Asunto\n0042;Boleto", "tickets") == [{"protocol": "0042", "subject": "Boleto"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of data"),
        ("Ana,ana@example.com\nBia,bia@example.com", "row 1: .* add a row of headings"),
        ("a,peso\nx,1.234", 'row 2, column "peso": "1.234" may be 1234 or 1.234'),
        ("a,dia\nx,13/01/2026\nx,01/13/2026\nx,01/02/2026", "row 4.* may be 2026-02-01 or 2026-01-02"),
        ("a,dia\nx,01/01/2026\n\nx,31/02/2026", "row 4.* is not a date"),
        ("a;preco\nx;1,50\nx;2,50\nx;2,5O", "row 4.* is not a number"),
        ("a,preco\nx,1\nx,2,50\nx,3", "row 3: column 3 has a value, but no heading"),
        ('a,b\nx,y\n"x,y\nx,y', "row 3: a quote is not closed"),
        ("Preço,preco\n1,2", "columns 1 and 2 are both preco"),
        ("a;telefone\nx;5,51199E+12", "row 2.* lost digits"),
        ("a;peso\nx;1.250\nx;2.500", "row 2.* may be 1250 or 1.25"),
        ("<html><table><tr><td>a</td></tr></table>", "a web page"),
        ("a;b\nx;y\nx;y\n\nFonte: vendas", "row 5: may be a note"),
        (xlsx(A=[["a"], ["x"]], B=[["a"], ["x"]]), "several sheets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "xlsx",
)
def test_what_is_wrong_or_ambiguous_is_named(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)
