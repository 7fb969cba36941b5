import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atende_engine.channels.whatsapp import for_whatsapp


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Custa **R$ 70,00**, __à vista__.", "Custa *R$ 70,00*, *à vista*."),
        ("**Total:** 5, **sim**/**não**, **-5%**", "*Total:* 5, *sim*/*não*, *-5%*"),
        ("***já*** e **muito *mais* caro**", "_*já*_ e *muito _mais_ caro*"),
        ("de ~~R$ 90~~ por _R$ 70_", "de ~R$ 90~ por _R$ 70_"),
        ("# Planos\ntexto\n\n## O **melhor** ##\n", "*Planos*\ntexto\n\n*O melhor*\n"),
        ("* um\n  * **dois**\n* três", "- um\n  - *dois*\n- três"),
        ("3. **a**\n   1) b\n7. c", "3. *a*\n   1) b\n7. c"),
        ("Veja [o **site**](https://a.com/ação_1?x=1&y=2).", "Veja o *site* (https://a.com/ação_1?x=1&y=2)."),
        ("[https://a.com](https://a.com) [a@b.com](mailto:a@b.com)", "https://a.com a@b.com"),
        ("![mapa](https://a.com/m.png) **https://a.com/x_y**", "mapa (https://a.com/m.png) *https://a.com/x_y*"),
        ("use ``a`` e `**b**`", "use `a` e `**b**`"),
        ("```python\n# **a**\n* b\n```\n~~~\nc\n~~~", "```\n# **a**\n* b\n```\n```\nc\n```"),
        ("Veja:\na | b\n--|--\n1 | 2 | 3\nFim", "Veja:\n- a: 1; b: 2; 3\nFim"),
        ("> **Nota**\n> * a", "> *Nota*\n> - a"),
        ("**a**\r\n\r\n# b\r\nc", "*a*\r\n\r\n*b*\r\nc"),
        (
            "Veja:\n\n| Plano | Preço |\n|---|--:|\n| **Ouro** | R$ 90 |\n| Prata | |\n\nFim",
            "Veja:\n\n- Plano: *Ouro*; Preço: R$ 90\n- Plano: Prata\n\nFim",
        ),
    ],
)
def test_markdown_becomes_whatsapps_formatting(markdown, expected):
    assert for_whatsapp(markdown) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  Olá,\n\n\n\n    tudo bem?  \nSim\n",
        "R$ 5 * 3 = R$ 15, 2*3*4, 2**3**4",
        "R$ 50\n+ R$ 10 de frete\n---\nR$ 60",
        "*negrito* e _itálico_ e ~riscado~",
        "snake_case_name, __init__.py, ana_b_c@example.com, Loja <loja@example.com>",
        "https://a.com/_x_/__y__/z?a=__b__&copy=1",
        "<b>a</b> & &amp; &#65;",
        "1) um\n1) dois\n\n10. dez",
        "C:\\Users\\_a \\* \\\\ fim\\\nlinha",
        "#1002 [1] [a]: b (c)\n#",
        "CPF ***.456.789-**",
        "CPF 123.***.***-00",
        "cartão **** **** **** 1234, (11) 9****-**34, j***@gm***.com",
        "a | b",
        "****1234****",
    ],
)
def test_plain_text_is_unchanged(text):
    assert for_whatsapp(text) == text


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from([*"*_~#>-`|[]()! \n\r\x0b\\a7", "**", "```", "* ", "1. ", "](x)"]), max_size=30))
def test_no_number_is_lost_or_repeated(parts):
    text = "".join(parts) + "\n\n42"

    assert for_whatsapp(text).count("42") == 1
