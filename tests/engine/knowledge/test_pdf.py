import pytest

from atende_engine.core.errors import Invalid
from atende_engine.knowledge.formats.pdf import read
from tests.engine.knowledge.samples import PICTURE, at, pdf

ROWS = [["Quarto", "Alta", "Baixa"], ["Suíte", "300", "200"], ["Duplo", "", "150"], ["Solteiro", "90", ""]]
TABLE = (
    "| Quarto | Alta | Baixa |\n| --- | --- | --- |\n| Suíte | 300 | 200 |\n| Duplo |  | 150 |\n| Solteiro | 90 |  |"
)
SENTENCE = "A diária começa às duas da tarde e termina ao meio-dia."


def cells(rows):
    return "".join(at(55 + 100 * x, 700 - 20 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row))


def rules(count):
    return "".join(f"{50 + 100 * x} {695 - 20 * y} 100 20 re S " for y in range(count) for x in range(3))


def column(x, lines):
    return [at(x, 700 - 14 * n, line) for n, line in enumerate(lines)]


def text_of(*pages, **options):
    return read(pdf(*pages, **options)).text


@pytest.mark.parametrize("drawn", ["", rules(4)])
def test_each_value_stays_in_its_column(drawn):
    assert text_of(at(55, 730, SENTENCE) + cells(ROWS) + drawn) == f"{SENTENCE}\n\n{TABLE}"


@pytest.mark.parametrize("rest", [ROWS[2:], ROWS[:1] + ROWS[2:]])
@pytest.mark.parametrize("is_ruled", [False, True])
def test_a_table_goes_on_over_a_page_break(rest, is_ruled):
    pages = [cells(rows) + rules(len(rows) * is_ruled) + at(55, 20, "Pousada") for rows in (ROWS[:2], rest)]
    assert text_of(*pages) == f"{TABLE}\n\nPousada"


def test_a_merged_cell_is_in_each_of_its_rows():
    grid = rules(1) + "50 655 100 40 re 150 675 100 20 re 250 675 100 20 re 150 655 100 20 re 250 655 100 20 re S "
    assert text_of(cells([*ROWS[:2], ["", "1", "2"]]) + grid).endswith("| Suíte | 300 | 200 |\n| Suíte | 1 | 2 |")


@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_two_columns_are_read_one_after_the_other(is_drawn_across):
    left, right = ([f"e segue a linha {n} da {side}" for n in range(6)] for side in ("esquerda", "direita"))
    parts = column(50, left), column(320, right)
    drawing = "".join(map("".join, zip(*parts, strict=True) if is_drawn_across else parts))
    assert [line for line in text_of(drawing).splitlines() if line] == left + right


def test_justified_lines_are_not_a_table():
    lines = ["uma linha bem esticada", "uma linha mal esticada"]
    assert text_of("9 Tw " + "".join(column(50, lines))) == "\n".join(lines)


def test_raised_and_struck_text_keep_their_meaning():
    price = "BT /F1 12 Tf 50 700 Td (R$ 12) Tj /F1 7 Tf 4 Ts (50) Tj 0 Ts ET "
    old = at(50, 686, "R$ 15 agora") + "50 690 m 82 690 l S 85 684 m 120 684 l S"
    assert text_of(price + old) == "R$ 12 ⁵⁰\n~~R$ 15~~ agora"


@pytest.mark.parametrize(
    ("above", "below", "word"),
    [
        ("cancela-", "mento", "cancelamento"),
        ("contra-", "to", "contrato"),
        ("guarda-", "chuva", "guarda-chuva"),
        ("sexta-", "-feira", "sexta-feira"),
        ("ana@pou-", "sada.com", "ana@pou-sada.com"),
        ("KTR-", "12", "KTR-12"),
        ("ABC-", "XY", "ABC-XY"),
        ("devolvê-", "lo", "devolvê-lo"),
    ],
)
def test_only_a_hyphen_that_breaks_a_word_goes(above, below, word):
    assert text_of("".join(column(50, [f"Veja {above}", f"{below} aqui"]))) == f"Veja {word} aqui"


@pytest.mark.parametrize(
    "hidden",
    [
        "1 g " + at(50, 600, "custo"),
        "3 Tr " + at(50, 600, "custo"),
        at(700, 600, "custo"),
        at(50, 600, "custo") + "45 595 60 20 re f",
    ],
)
def test_hidden_text_is_left_out_with_a_warning(hidden):
    assert read(pdf(at(50, 700, "Mesa") + hidden)) == ("Mesa", ["Hidden text was left out: page 1."])


@pytest.mark.parametrize("below", ["45 595 400 20 re f 1 g ", PICTURE + "3 Tr "])
def test_white_on_black_and_the_text_of_ocr_are_read(below):
    assert read(pdf(below + at(50, 600, SENTENCE))) == (SENTENCE, [])


def test_a_filled_field_is_read_and_a_comment_is_not():
    drawing = at(0, 5, "Ana")
    field = "<</Subtype/Widget/F 4/Rect[90 695 190 715]/AP<</N 3 0 R>>>>"
    comment = "<</Subtype/Text/Rect[300 300 320 320]/Contents(custo)>>"
    look = f"3 0 obj <</Subtype/Form/BBox[0 0 100 20]/Length {len(drawing)}>> stream\n{drawing}\nendstream endobj"
    assert text_of(at(50, 700, "Nome:"), entries=f"/Annots[{field}{comment}]", objects=look) == "Nome: Ana"


def test_a_scan_is_refused_and_a_scanned_page_is_named():
    scan, page = PICTURE + at(400, 20, "Feito com um aplicativo"), at(50, 700, SENTENCE)
    for pages in ([scan], [page, scan, scan]):
        with pytest.raises(Invalid, match="a scan"):
            read(pdf(*pages))
    assert read(pdf(page, scan, page)).warnings == ["Pictures with no text to read were left out: page 2."]


def test_white_text_is_read_on_a_gradient_and_not_on_white():
    shading = (
        "/ShadingType 2/ColorSpace/DeviceGray/Coords[0 0 600 0]/Function<</FunctionType 2/Domain[0 1]/N 1/C1[.4]>>"
    )
    box, text = "45 595 400 20 re f 1 g ", at(50, 600, "Mesa")
    content = pdf("/Pattern cs /P scn " + box + text)
    content = content.replace(b"/Font", f"/Pattern<</P<</PatternType 2/Shading<<{shading}>>>>>>/Font".encode(), 1)
    assert read(content) == ("Mesa", [])
    assert text_of("1 g " + box + text) == ""


def test_a_flyer_with_little_text_is_read_and_a_stamped_scan_is_not():
    text, warnings = read(pdf(PICTURE + at(50, 300, "Banho R$ 39 só em março")))
    assert (text, len(warnings)) == ("Banho R$ 39 só em março", 1)
    with pytest.raises(Invalid, match="a scan"):
        read(pdf(PICTURE + at(50, 300, "Digitalizado com um aplicativo")))


def test_spaced_letters_are_one_word_unless_spaces_part_them():
    coupon = "".join(at(50 + 11 * n, 700, letter) for n, letter in enumerate("PASSE"))
    assert text_of(coupon + at(50, 686, "A B C D")) == "PASSE\nA B C D"


@pytest.mark.parametrize(
    ("lines", "between"),
    [
        (["ana@", "pousada.com"], ""),
        (["ana@pousada.", "com.br"], ""),
        (["ana@pousada.com", ".br"], ""),
        (["ana.lima", "@pousada.co", "m.br"], ""),
        (["https://pousada.com/re", "servas/hoje", "?id=3"], ""),
        (["ana@pousada.com.", "pousada.com"], "\n"),
        (["ana@pousada.com", "rui@pousada.com"], "\n"),
        (["www.pousada.com", "e/ou telefone"], "\n"),
        (["Instagram", "@pousada.sol"], "\n"),
    ],
)
def test_an_address_cut_without_a_hyphen_is_joined(lines, between):
    assert text_of("".join(column(50, lines))) == between.join(lines)


def test_a_menu_in_two_columns_is_read_one_after_the_other():
    sides = [(50, 700, ["Chope", "Gim", "Rum"]), (320, 686, ["Suco", "Mate", "Chá"])]
    menu = "".join(
        at(x, top - 14 * n, name) + at(x + 150, top - 14 * n, f"{x + n},00")
        for x, top, names in sides
        for n, name in enumerate(names)
    )
    rows = [line for line in text_of(menu).splitlines() if ",00" in line]
    assert rows == [f"| {name} | {x + n},00 |" for x, _, names in sides for n, name in enumerate(names)]


def test_a_heading_with_new_column_names_starts_another_table():
    other = "BT /F1 16 Tf 55 615 Td (Extras) Tj ET " + cells([[]] * 5 + [["Item", "Dia", "Mês"], ["Vaga", "9", "90"]])
    assert text_of(cells(ROWS) + other).startswith(f"{TABLE}\n\nExtras\n\n| Item | Dia | Mês |\n| ---")


def test_a_label_centred_beside_its_rows_is_in_each_without_rules():
    drawing = cells(ROWS[:1]) + at(55, 670, "Suíte") + cells([[], ["", "1", "2"], ["", "3", "4"]])
    drawing += at(55, 620, "Duplo") + cells([[]] * 3 + [["", "5", "5"], ["", "6", "6"], ["", "7", "7"]])
    assert [line.split()[1] for line in text_of(drawing).splitlines()[2:]] == ["Suíte"] * 2 + ["Duplo"] * 3


@pytest.mark.parametrize("last", ["Luxo", "Panorâmico"])
def test_values_set_to_either_side_of_their_name_stay_under_it(last):
    rows = [
        [(50, "Ala"), (200, "Quarto"), (330, "Diária")],
        [(50, "Sul"), (245, "Duplo"), (380, "150")],
        [(50, "Mar"), (150, last), (380, "300")],
    ]
    text = text_of("".join(at(x, 700 - 20 * y, word) for y, row in enumerate(rows) for x, word in row))
    assert text.splitlines()[2:] == ["| Sul | Duplo | 150 |", f"| Mar | {last} | 300 |"]


def test_white_text_below_black_text_stays_hidden():
    paper = "1 g 0 0 300 700 re 0 700 300 50 re f "
    assert text_of(paper + at(50, 600, "custo") + "0 g " + at(50, 600, "MESAS")) == "MESAS"
