import pytest
from pydantic import ValidationError

from atende_engine.actions.builtin.presentation import Present


def card(url):
    return {"type": "card", "title": "Plano", "links": [{"label": "Ver", "url": url}]}


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ({"type": "html", "text": "<b>"}, "expected tags"),
        ({"type": "kpi", "label": "Leads", "value": 3, "onClick": "x"}, "Extra inputs"),
        ({"type": "table", "columns": ["a", "b"], "rows": [[1]]}, "1 cells for 2 columns"),
        ({"type": "table", "columns": ["a"], "rows": [[1]] * 10_001}, "at most 10000"),
        ({"type": "chart", "columns": ["a", "b"], "rows": [["x", "muito"]]}, "only numbers"),
        ({"type": "chart", "kind": "pie", "columns": ["a", "b", "c"], "rows": []}, "two columns"),
        *(
            (card(url), "https URL")
            for url in (
                "javascript:alert(1)",
                "http://example.com",
                "https:example.com",
                "https://example.com@example.org",
                "ht\ttps://example.com",
            )
        ),
    ],
)
def test_a_block_that_a_client_could_not_safely_draw_is_refused(block, cause):
    with pytest.raises(ValidationError, match=cause):
        Present(blocks=[block])


async def test_references_fill_a_table_and_the_final_answer_holds_every_block(business):
    grid = {"columns": "{{1.value.columns}}", "rows": "{{1.value.rows}}"}
    rows = [["Ouro", 2], ["Prata", 1.5], ["Bronze", None]]

    result = await business.run_plan(
        ("echo", {"value": {"columns": ["plano", "leads"], "rows": rows}}),
        ("presentVisualBlocksV2", {"blocks": [{"type": "table", **grid}, {"type": "chart", **grid}]}),
        ("presentVisualBlocksV2", {"blocks": [card("https://example.com/planos?de=1")]}),
    )

    table, chart, last = result.final_answer.blocks
    assert table["rows"] == chart["rows"] == rows
    assert last["links"][0]["url"] == "https://example.com/planos?de=1"


def test_a_table_takes_flat_records():
    table = {"type": "table", "columns": ["Nome", "plano"], "rows": [{"id": "1", "name": "Ana"}, {"plano": "Ouro"}]}

    assert Present(blocks=[table]).blocks[0].rows == [["Ana", None], [None, "Ouro"]]
