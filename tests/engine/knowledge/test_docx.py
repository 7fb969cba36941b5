import pytest

from atende_engine.core.errors import Invalid
from atende_engine.knowledge.formats.docx import read
from tests.engine.knowledge.samples import docx, paragraph, run

STYLES = (
    '<w:style w:type="character" w:styleId="A"><w:rPr><w:vanish/></w:rPr></w:style>'
    '<w:style w:type="character" w:styleId="B"><w:basedOn w:val="A"/></w:style>'
    '<w:style w:type="character" w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    '<w:style w:type="paragraph" w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
)
WHITE = '<w:color w:val="FFFFFF"/>'


def lines(body, **parts):
    return [line for line in read(docx(body, styles=STYLES, **parts)).text.splitlines() if line]


def test_raised_and_struck_text_keep_their_meaning():
    cents, old = run("50", '<w:rStyle w:val="Up"/>'), run("R$ 15", "<w:dstrike/>")
    assert lines(paragraph("R$ 12", cents, " ", old)) == ["R$ 12 ⁵⁰ ~~R$ 15~~"]


@pytest.mark.parametrize("look", ["<w:vanish/>", '<w:rStyle w:val="B"/>', WHITE])
def test_hidden_text_is_left_out_with_a_warning(look):
    content = docx(paragraph("Mesa", run("custo", look)), styles=STYLES)
    assert read(content) == ("Mesa", ['Hidden text was left out: near "Mesa".'])


@pytest.mark.parametrize("look", ['<w:rStyle w:val="B"/><w:vanish w:val="0"/>', WHITE + '<w:shd w:fill="000080"/>'])
def test_text_that_only_seems_hidden_is_read(look):
    assert lines(paragraph(run("Mesa", look))) == ["Mesa"]


def test_tracked_changes_are_accepted_and_comments_left_out():
    changes = f"<w:del><w:r><w:delText>9</w:delText></w:r></w:del><w:ins>{run('8')}</w:ins>"
    moved = f"<w:moveFrom>{run('!')}</w:moveFrom><w:moveTo>{run('.')}</w:moveTo>"
    body = paragraph("R$ ", changes, moved, '<w:r><w:commentReference w:id="1"/></w:r>')
    text, warnings = read(docx(body, comments=f'<w:comment w:id="1">{paragraph("custo")}</w:comment>'))
    assert text == "R$ 8."
    assert [warning.split()[0] for warning in warnings] == ["Comments", "Text"]


def test_clauses_are_numbered_as_in_word():
    numbering = (
        '<w:abstractNum w:abstractNumId="0">'
        '<w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="Art. %1"/></w:lvl>'
        '<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1.%2)"/></w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2">'
        '<w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
    )
    clause = paragraph("A", style="Clause")
    item, again = (
        paragraph("B", properties=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr>')
        for level, id in [(1, 1), (0, 2)]
    )
    found = lines(clause + item + item + paragraph("C") + clause + item + again, numbering=numbering)
    assert found == ["Art. III A", "III.a) B", "III.b) B", "C", "Art. IV A", "IV.a) B", "Art. I B"]


def test_headers_footers_notes_and_text_boxes_are_read_once():
    box = f"<w:txbxContent>{paragraph('Caixa')}</w:txbxContent>"
    both = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    call = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    section = '<w:sectPr><w:headerReference r:id="header"/><w:footerReference r:id="footer"/>'
    section += '<w:headerReference w:type="first" r:id="unused"/></w:sectPr>'
    assert lines(
        paragraph("R$ 9", call, f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>", properties=section)
        + section,
        header=paragraph("Topo"),
        footer=paragraph("Pé", run("custo", "<w:vanish/>")),
        unused=paragraph("Capa antiga"),
        footnotes=f'<w:footnote w:id="2">{paragraph(" À vista.")}</w:footnote>',
    ) == ["Topo", "R$ 9 [À vista.]", "Caixa", "Pé"]


def test_merged_and_skipped_cells_keep_their_columns():
    def cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"

    rows = [
        cell("Quarto") + cell("Preço"),
        cell("Suíte", '<w:vMerge w:val="restart"/>') + cell("1"),
        cell("", "<w:vMerge/>") + cell("2"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("3"),
    ]
    found = lines("<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>")
    assert found[2:] == ["| Suíte | 1 |", "| Suíte | 2 |", "|  | 3 |"]


def test_a_pasted_scan_is_refused_or_named():
    scan = paragraph('<w:r><w:drawing><w:extent cx="6000000" cy="8000000"/></w:drawing></w:r>')
    with pytest.raises(Invalid, match="OCR"):
        read(docx(paragraph("Anexo") + scan))
    assert read(docx(paragraph("Texto. " * 30) + scan)).warnings[0].startswith("Large pictures")


def test_a_flyer_with_little_text_is_read():
    picture = paragraph('<w:r><w:drawing><w:extent cx="6000000" cy="8000000"/></w:drawing></w:r>')
    assert lines(picture + paragraph("Banho R$ 39 só em março")) == ["Banho R$ 39 só em março"]


def test_columns_made_with_tabs_keep_their_empty_cells():
    tab = "<w:r><w:tab/></w:r>"
    body = paragraph("Plano", tab, "Mês", tab, "Ano") + paragraph("Prata", tab, tab, "900")
    assert lines(body) == ["| Plano | Mês | Ano |", "| --- | --- | --- |", "| Prata |  | 900 |"]
