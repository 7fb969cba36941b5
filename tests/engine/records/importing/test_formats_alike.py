import pytest

from atende_engine.core.errors import Invalid
from atende_engine.records.importing.sheet import Target, read_sheet
from tests.engine.records.importing.files import text, xls, xlsx

every_format = pytest.mark.parametrize("saved", [text, xlsx, xls])
workbooks = pytest.mark.parametrize("saved", [xlsx, xls])
HEAD = ["Produto", "Valor"]


def read(content):
    heading, records = read_sheet(".xls", content, Target(collection="p", this_year=2026, decimal_mark=","))
    return dict(records), " ".join(heading.warnings)


@every_format
@pytest.mark.parametrize(
    ("rows", "kept", "warning"),
    [
        ([["A", 10.5], ["B", 20], ["Valor total", 30.5]], [2, 3], "totals: row 4."),
        ([["A", 1], ["B", 2], ["Total jan", 3], ["C", 5], ["Subtotal", 5], ["TOTAL", 8]], [2, 3, 5], "rows 4, 6 to 7."),
        ([["A", 1], ["B", 2], [None, 3]], [2, 3], "totals: row 4."),
        ([["A", 1], ["B", 2], ["Total", 9]], [2, 3, 4], "is a total: row 4."),
        ([["Básico", 5], ["Total Flex", 5], ["C", 2]], [2, 3, 4], ""),
        ([["A", 10], ["B", 15], ["Total Care", 25]], [2, 3, 4], "is a total: row 4."),
        ([["A", 200], ["B", 800], ["Prótese total", 1000], ["C", 6]], [2, 3, 4, 5], "is a total: row 4."),
        ([["Ana", 1], ["Bia", 2], ["Soma", 3], ["Rui", 7]], [2, 3, 4, 5], "is a total: row 4."),
        ([["Ana", 1], ["Soma"], ["Rui", 7]], [2, 3, 4], "is a heading: row 3."),
        ([["A", 1], ["B", 2], ["Soma", 3]], [2, 3], "totals: row 4."),
        ([["A", 1], ["B", 2], ["Total X", 3], ["C", 4], ["D", 5], ["Total Y", 9]], [2, 3, 5, 6], "totals: rows 4, 7."),
        ([["A", 1], ["B", 3], ["Total", 4], ["Média", 2]], [2, 3, 5], "is a total: row 5."),
        ([["BEBIDAS"], ["Chá", 1], ["LANCHES"], ["Pão", 2]], [3, 5], "notes: rows 2, 4."),
        ([["CHÁ"], ["Pão", 2]], [2, 3], "is a heading: row 2."),
        ([["Chá", 1.5], [], ["Pão", "Sob consulta"], ["Bolo", 2.5]], [2, 4, 5], "kept as text: row 4."),
        ([["Chá", "#N/A"], ["Pão", 2]], [2, 3], "#N/A in column 2 was read as empty: row 2."),
    ],
)
def test_a_row_is_a_record_or_is_named_in_a_warning(saved, rows, kept, warning):
    records, warnings = read(saved([HEAD, *rows]))
    assert list(records) == kept
    assert warning in warnings if warning else not warnings


@every_format
@pytest.mark.parametrize(
    ("rows", "record"),
    [
        ([[None, "Seg"], ["Manhã", "Ana"], ["Tarde", "Rui"]], {"column_1": "Manhã", "seg": "Ana"}),
        ([[None, "Tabela"], HEAD, ["A", 1]], {"produto": "A", "valor": 1}),
        ([["Modelo", 36, 38], ["Bota", 2, 0]], {"modelo": "Bota", "column_36": 2, "column_38": 0}),
        ([["Plano", "Preço"], [None, "A", "B"], ["Ouro", 1, 2]], {"plano": "Ouro", "preco_a": 1, "preco_b": 2}),
        (
            [[None, "Sul", None, "Norte"], ["Plano", "A", "B", "A"], ["Ouro", 1, 2, 3]],
            {"plano": "Ouro", "sul_a": 1, "sul_b": 2, "norte_a": 3},
        ),
        ([["N", "CPF/CNPJ"], ["A", 1234567890]], {"n": "A", "cpf_cnpj": "01234567890"}),
        ([["N", "Documento"], ["A", 6990590000123]], {"n": "A", "documento": "06990590000123"}),
        ([["N", "CEP de entrega"], ["A", 1310100]], {"n": "A", "cep_de_entrega": "01310100"}),
        (
            [["Nascimento", "Validade"], ["05/03/38", "05/03/45"]],
            {"nascimento": "1938-03-05", "validade": "2045-03-05"},
        ),
        ([["N", "Vencimento"], ["A", 46402]], {"n": "A", "vencimento": "2027-01-15"}),
        ([["N", "X"], ["A", 46402], ["B", "31/12/2026"]], {"n": "A", "x": "2027-01-15"}),
        ([["Clínica Sol", "Tabela"], [], ["Exame", "Preço"], ["A", 1]], {"exame": "A", "preco": 1}),
        ([["Sol", None, "Tabela"], [*HEAD, "Cor"], ["A", 1, "x"]], {"produto": "A", "valor": 1, "cor": "x"}),
        ([["Pessoa", "Papel"], ["Ana", "Cliente"], ["Rui", "Sócio"]], {"pessoa": "Ana", "papel": "Cliente"}),
        ([["N", "Caixa do dia"], ["A", 45000.55]], {"n": "A", "caixa_do_dia": 45000.55}),
        ([["N", "Compra"], ["A", 38000]], {"n": "A", "compra": 38000}),
        ([["N", "Lote", "NCM"], ["A", "12.10", "3305.10"]], {"n": "A", "lote": "12.10", "ncm": "3305.10"}),
        ([HEAD, ["A", "R$ 10,50"], ["B", "Sob consulta"], ["C", "Consulte"]], {"produto": "A", "valor": 10.5}),
        ([["N", "Lat"], ["A", "-23.550"]], {"n": "A", "lat": -23.55}),
        ([["N", "Casa"], ["A", 12], ["B", "s/n"]], {"n": "A", "casa": "12"}),
    ],
)
def test_headings_name_the_fields_and_tell_how_to_read_them(saved, rows, record):
    assert next(iter(read(saved(rows))[0].values())) == record


@every_format
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["Produto", "Cor"], ["A", "azul"], [], ["Loja", "Cidade"], ["Centro", "Santos"]], "row 4: a second table"),
        ([HEAD, ["A", 1], ["B", 2], [], ["Bicho", "Raça"], ["Rex", "Pug"]], "row 5: a second table"),
        ([[*HEAD, None, "X", "Y"], ["A", 1, None, "a", "b"], ["B", 2]], "second table seems to start in column 4"),
        ([["N", "X"], ["A", 46402], ["B", 46100]], "row 2.* may be the date 2027-01-15"),
        ([["Ana", 25, 300], ["Rui", 30, 200]], "row 1: .* add a row of headings"),
        ([[*HEAD, "Dobro"], ["A", 1, "=B2*2"]], "row 2: column 3 has a formula with no saved value"),
    ],
)
def test_what_is_not_one_whole_table_is_refused(saved, rows, cause):
    with pytest.raises(Invalid, match=cause):
        read(saved(rows))


@every_format
def test_a_whole_record_that_happens_to_be_the_sum_is_kept(saved):
    records, warnings = read(
        saved([[*HEAD, "Tipo"], ["A", 1, "x"], ["B", 2, "x"], ["Total Care", 3, "y"], ["C", 9, "y"]])
    )
    assert (list(records), "row 4" in warnings) == ([2, 3, 4, 5], True)


@workbooks
@pytest.mark.parametrize(
    ("number", "code", "value"),
    [
        (0.2, "0%", "20%"),
        (0.125, "0.00%", "12,50%"),
        (77, "000000", "000077"),
        (77, '"PED-"0000', "PED-0077"),
        (1234567890, r"000\.000\.000\-00", "012.345.678-90"),
        (1134567890, r"[<=99999999]####\-####;\(##\)\ ####\-####", "(11) 3456-7890"),
        (1234.5, '"R$" #,##0.00', 1234.5),
        (1200, "[$R$-416] 0", 1200),
        (1200, r"#\ ##0", 1200),
        (30, '0 "dias"', 30),
        (0, '0.00;-0.00;"Sob consulta"', "Sob consulta"),
        (5, '0.00;-0.00;"Sob consulta"', 5),
        (0, '"R$" 0.00;-"R$" 0.00;"R$" "-"??', 0),
        (46402, "[$-416]dd/mm/yy;@", "2027-01-15"),
        (46402.5, "dd/mm/yyyy hh:mm", "2027-01-15T12:00:00"),
        (0.75, "h:mm", "18:00"),
        (1.5, "[h]:mm", "36:00"),
    ],
)
def test_a_number_is_read_under_its_format(saved, number, code, value):
    assert read(saved([["N", "X"], ["A", (number, code)]]))[0][2]["x"] == value


@workbooks
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([(500, '0 "g"'), (2.5, r"0.0\ \k\g")], ["500 g", "2.5 kg"]),
        ([(90, '"R$" 0.00"/mês"'), (900, '"R$" 0.00"/ano"')], ["90 /mês", "900 /ano"]),
        ([(1, '0 "dia"'), (30, '0 "dias"'), (7, "0")], [1, 30, 7]),
        ([(2, "0.00E+00"), (3, '0 "kg"')], [2, 3]),
    ],
)
def test_units_that_differ_stay_with_their_numbers(saved, cells, values):
    records, _ = read(saved([["N", "X"], *(["A", cell] for cell in cells)]))
    assert [record["x"] for record in records.values()] == values


@workbooks
def test_what_is_hidden_is_left_out_and_named(saved):
    rows = [[*HEAD, "Custo"], ["A", 4, 1], ["B", 5, 2], ["C", 6, 3]]
    others = [("Custos", True, rows), ("Ler antes", False, [["Preencha a primeira aba"]])]

    records, warnings = read(saved(rows, hidden_rows=[2], hidden_columns=[2], others=others))

    assert records == {2: {"produto": "A", "valor": 4}, 4: {"produto": "C", "valor": 6}}
    for name in ('hidden sheet "Custos"', 'sheet "Ler antes"', 'hidden column 3, "Custo"', "hidden: row 3"):
        assert name in warnings


@workbooks
def test_a_merged_cell_fills_its_rows_and_columns_or_heads_a_section(saved):
    rows = [["Plano", "A", "B"], ["Saúde"], ["Ouro", 1, 2], [None, 3]]
    records, _ = read(saved(rows, merges=[(1, 1, 0, 2), (2, 3, 0, 0), (3, 3, 1, 2)]))
    assert records == {3: {"plano": "Ouro", "a": 1, "b": 2}, 4: {"plano": "Ouro", "a": 3, "b": 3}}


@workbooks
@pytest.mark.parametrize(
    ("rows", "merges", "fields"),
    [
        ([["Plano", "Preço"], [None, "A", "B"]], [(0, 1, 0, 0), (0, 0, 1, 2)], ["plano", "preco_a", "preco_b"]),
        ([["Quem", None, "Quanto"], ["Plano", "A", "B"]], [(0, 0, 0, 1)], ["plano", "a", "b"]),
    ],
)
def test_merged_headings_are_joined_unless_the_lower_ones_are_enough(saved, rows, merges, fields):
    assert list(read(saved([*rows, ["Ouro", 1, 2]], merges=merges))[0][3]) == fields


def test_a_filter_that_hides_rows_is_refused():
    def filtered(sheet):
        sheet.autofilter("A1:B3")
        sheet.filter_column(0, "x == A")

    with pytest.raises(Invalid, match="row 3: a filter hides it; clear the filter"):
        read(xlsx([HEAD, ["A", 1], ["B", 2]], hidden_rows=[2], change=filtered))


def test_a_formula_gives_its_saved_value_and_a_space_in_the_last_cell_is_nothing():
    def change(sheet):
        sheet.write_formula("B2", "=1+2", value=3)
        sheet.write("XFD1048576", " ")

    assert read(xlsx([HEAD, ["A"]], change=change)) == ({2: {"produto": "A", "valor": 3}}, "")


@every_format
@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([["Exame", "Preparo", "Valor"], ["Glicose", "Jejum", 15], ["Colesterol total", None, 15]], [2, 3]),
        ([[*HEAD, "Qtd"], ["A", 10, 1], ["B", 20, 1], [None, 35, 2]], [2, 3, 4]),
        ([["Nome", "Telefone"], ["JOSÉ LIMA"], ["Ana", "11987654321"], ["RUI SÁ"]], [2, 3, 4]),
        ([["Grupo", *HEAD], ["Doces", "A", 5], ["Doces Total", None, 5]], [2]),
    ],
)
def test_an_empty_cell_alone_does_not_make_a_row_a_total_or_a_heading(saved, rows, kept):
    assert list(read(saved(rows))[0]) == kept


@every_format
def test_a_short_last_row_after_a_gap_is_named(saved):
    assert "note: row 4." in read(saved([[*HEAD, "Qtd"], ["A", 1, 2], [], ["Página", 1]]))[1]
