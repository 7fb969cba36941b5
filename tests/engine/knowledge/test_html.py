import pytest

from atende_engine.knowledge.formats import html, markdown


def text_of(markup):
    return html.read(markup.encode()).text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("R$ 12<sup>50</sup>, 3 m<sup>2</sup>, CO<sub>2</sub>, 1<sup>o</sup>", "R$ 12 ⁵⁰, 3 m², CO₂, 1º"),
        ("<style>.c{vertical-align:super}</style>R$ 12<span class=c><u>50</u></span>", "R$ 12 ⁵⁰"),
        ("<style>sup{vertical-align:baseline;top:-.5em}</style>R$&nbsp;12<sup>50</sup>", "R$ 12 ⁵⁰"),
        ("R$ 12<span class=price-cents>50</span> ou R$ 12<sup>,50</sup>", "R$ 12 ⁵⁰ ou R$ 12,50"),
        ("<strike>R$ 9</strike> R$ 8", "~~R$ 9~~ R$ 8"),
        ("<style>p>i{text-decoration:red line-through}</style><p><i>R$ <u>9</u></i>", "*~~R$ 9~~*"),
        ("<ol type=I start=4><li>a<li hidden>x<li>b<li value=9>c</ol>", "IV. a\nV. b\nIX. c"),
        ("aten&shy;di<wbr>mento de segunda&#8209;feira", "atendimento de segunda-feira"),
        ("<header>Loja 1</header><footer>2 vagas</footer></html>Fim", "Loja 1\n\n2 vagas\n\nFim"),
        ("<table><tr><td><h1>Loja</h1><td>Aberta</table>", "# Loja\n\nAberta"),
    ],
)
def test_a_look_that_carries_meaning_is_kept(markup, text):
    assert text_of(markup) == text


@pytest.mark.parametrize(
    "hidden",
    [
        "<p hidden>custo</p>",
        "<p style='DISPLAY: None !important; display: block'>custo</p>",
        "<style>@media screen{#a .b{display:none}}</style><div id=a><p class=b>custo</p></div>",
        "<p class=d-none>custo</p>",
        "<p style='visibility:hidden'><b>custo</b></p>",
        "<p style='opacity:0'>custo</p>",
        "<p style='font-size:0'>custo</p>",
        "<p style='color:#FFF'>custo</p>",
        "<p style='position:absolute;left:-9999px'>custo</p>",
        "<p style='max-height:0;overflow:hidden'>custo</p>",
    ],
)
def test_hidden_text_is_left_out_with_a_warning(hidden):
    assert html.read(f"<p>Mesa</p>{hidden}".encode()) == ("Mesa", ['Hidden text was left out: after "Mesa".'])


@pytest.mark.parametrize(
    "shown",
    [
        "<style>@media print{p{display:none}} p::after{display:none}</style><p>Mesa",
        "<style>@media (max-width:600px){p{display:none}}</style><p>Mesa",
        "<style>#a{display:block} p{display:none}</style><p id=a>Mesa",
        "<div style='font-size:0'><p style='font-size:12px'>Mesa",
        "<div style='background:navy'><p style='color:white'>Mesa",
        "<link rel=stylesheet href=a.css><p style='color:white'>Mesa",
        "<p aria-hidden=true>Mesa<!-- custo --><input type=hidden value=custo>",
    ],
)
def test_text_that_only_seems_hidden_is_read(shown):
    assert html.read(shown.encode()) == ("Mesa", [])


def test_merged_and_empty_cells_keep_their_columns():
    assert text_of(
        "<table><tr><td colspan=3>Diárias<tr><td rowspan=2>Quarto<td colspan=2>Preço<tr><td>Alta<td>Baixa"
        "<tr><td rowspan=2>Suíte<td>300<td><tr><td colspan=2>a|b</table>"
    ).splitlines() == [
        "Diárias",
        "| Quarto | Preço Alta | Preço Baixa |",
        "| --- | --- | --- |",
        "| Suíte | 300 |  |",
        r"| Suíte | a\|b | a\|b |",
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("# Loja\n- 2*3 < 7", "# Loja\n- 2*3 < 7"),
        ("---\ncusto: 4\n---\nMesa", "Mesa"),
        ("Mesa<!-- custo -->\n\n[//]: # (custo)\n\n<div hidden>\n\ncusto\n\n</div>", "Mesa"),
        ("R$ 12<sup>50</sup> ~~R$ 15~~ `<b>`", "R$ 12 ⁵⁰ ~~R$ 15~~ `<b>`"),
        ("Loja\n====\n1. a\n1. b", "# Loja\n\n1. a\n2. b"),
        ("a | b\n--|--\n1 |", "| a | b |\n| --- | --- |\n| 1 |  |"),
        ("Frete[^1]\n\n[^1]: Grátis", "Frete[^1]\n\n[^1]: Grátis"),
    ],
)
def test_markdown_is_read_as_its_page_shows_it(source, text):
    assert markdown.read(source.encode()).text == text


@pytest.mark.parametrize(
    "panel",
    [
        "<details><summary>Frete</summary>Grátis</details>",
        "<h2><button data-bs-target='#a'>Frete</button></h2><div id=a style='display:none'>Grátis</div>",
        "<a data-toggle=tab href='#a'>Frete</a><div><div id=a hidden>Grátis</div></div>",
        "<button aria-controls=a>Frete</button><div id=a style='visibility:hidden'>Grátis</div>",
        "<h3>Frete</h3><div class=faq-answer style='max-height:0;overflow:hidden'>Grátis</div>",
        "<button class=accordion>Frete</button><div style='display:none'>Grátis</div>",
        "<button>Tem frete? +</button><div class=hidden>Grátis</div>",
        "<div hidden=until-found>Grátis</div>",
        "<div style='opacity:0;transition:opacity 1s'>Grátis</div>",
    ],
)
def test_what_a_visitor_opens_or_scrolls_to_is_read(panel):
    text, warnings = html.read(panel.encode())
    assert text.endswith("Grátis")
    assert warnings == []


@pytest.mark.parametrize(
    "markup",
    [
        "<button aria-controls=a>Frete</button><div id=a hidden>Grátis<b hidden>custo</b></div>",
        "<button hidden aria-controls=a>Frete?</button><div id=a hidden>custo</div>",
        "<div hidden><h3>Frete?</h3><div class=faq-answer>custo</div></div>",
        "<div class=answer>Grátis</div><div class='answer old' hidden>custo</div>",
        "<a href='#a'>Ofertas</a><div id=a hidden>custo</div>",
        "<button>Comprar</button><div hidden>custo</div>",
        "<h3>Frete?</h3><p hidden>custo</p>",
    ],
)
def test_what_no_click_opens_stays_hidden(markup):
    assert "custo" not in text_of(markup)


@pytest.mark.parametrize("row", ["style='display:flex'", "class=d-flex"])
def test_boxes_side_by_side_do_not_run_together(row):
    assert text_of(f"<div {row}><span>Banho</span><span>40</span><span>55</span><span>,90</span>") == "Banho 40 55,90"


@pytest.mark.parametrize("cell", ["35<br>450", "<p>35<p>450"])
def test_numbers_on_two_lines_of_a_cell_stay_apart(cell):
    assert text_of(f"<table><tr><th>Item<th>Preço<br>hoje<tr><td>Tosa<td>{cell}</table>").endswith("| 35; 450 |")
