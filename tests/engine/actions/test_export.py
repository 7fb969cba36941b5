import asyncio
import io

import pytest
from python_calamine import CalamineWorkbook

from atende_engine.core.errors import Invalid, NotFound
from atende_engine.outbound.files import File
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import NewCustomer

TEXTS = ["=1+1", "+5511987654321", "-x", "@SUM(A1)", "{=A1}", "<r><t>a & b</t></r>", "01310100", "http://a.example"]


async def exported(business, columns, rows, format="csv", locale="pt-BR"):
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Loja", locale=locale))
    result = await business.run_plan(("exportToSpreadsheet", {"columns": columns, "rows": rows, "format": format}))
    file = await business.engine.outbound.files.get(Audience(business.customer), result.steps[0].result["fileId"])
    if format == "csv":
        return file.content.decode("utf-8-sig").splitlines()
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


async def test_in_xlsx_text_stays_text_and_numbers_stay_numbers(business):
    rows = [[text, -1.5, True] for text in TEXTS]
    assert await exported(business, ["=a", "b", "c"], rows, "XLSX") == [["=a", "b", "c"], *rows]


async def test_csv_is_written_as_the_locales_excel_reads_it(business):
    rows = [["\t=1", -1234.5], ["@a", None], ["-5", 1e-7]]
    assert await exported(business, ["+a", "b"], rows) == ["'+a;b", "'\t=1;-1234,5", "'@a;", "'-5;0,0000001"]
    assert await exported(business, ["a", "b"], [["x", -1.5]], locale="en-US") == ["a,b", "x,-1.5"]


async def test_records_fill_the_columns_that_name_their_fields(business):
    rows = [{"name": "Ana", "preco": 2, "id": "1"}, {"name": "Bia"}]
    assert await exported(business, ["Nome", "Preço"], rows) == ["Nome;Preço", "Ana;2", "Bia;"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[1, 2]], "2 values for 1 columns"), ([{"b": 1}], "fields of the rows"), ([["x" * 40_000]], "use csv")],
)
async def test_rows_that_would_lose_data_are_refused(business, rows, cause):
    result = await business.run_plan(("exportToSpreadsheet", {"columns": ["a"], "rows": rows}))
    assert result.error_code == Invalid.code
    assert cause in result.error


async def test_a_file_is_its_operators_alone_until_it_expires(business):
    business.settings["public_url"] = "https://atende.example/api/"
    await business.restart()
    files, file, operator = business.engine.outbound.files, File("a.csv", "text/csv", b"a"), Audience(business.customer)
    link = await files.keep(business.customer.id, "run", file)
    signature = link.url.removeprefix(f"https://atende.example/api/files/{link.file_id}?signature=")
    other = await business.engine.tenancy.customers.create(NewCustomer(name="Outra"))

    assert await files.get(operator, link.file_id) == await files.linked(link.file_id, signature) == file
    for stranger in (Audience(other), Audience(business.customer, EndUser(ref="ana"))):
        with pytest.raises(NotFound):
            await files.get(stranger, link.file_id)

    business.clock.advance(hours=25)
    with pytest.raises(NotFound):
        await files.linked(link.file_id, signature)
    async with asyncio.timeout(10):
        while await business.stored("SELECT id FROM files"):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
