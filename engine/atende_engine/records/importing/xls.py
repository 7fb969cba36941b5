"""The sheets of an XLS file, as Excel saved them until 2003."""

import io
import struct
from collections.abc import Iterator
from functools import partial

import xlrd

from atende_engine.records.importing.formats import formatter
from atende_engine.records.importing.worksheet import Merge, Tab, Worksheet

_FORMULA, _END, _FILTER_MODE, _CALCULATED_BY = 0x06, 0x0A, 0x9B, 0x1C1
_EMPTY_RESULT = b"\x03\0\0\0\0\0\xff\xff"


class Xls:
    def __init__(self, content: bytes, decimal_mark: str) -> None:
        self._book = book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        codes = (book.format_map[style.format_key].format_str or "" for style in book.xf_list)
        self._formats = [formatter(code, bool(book.datemode), decimal_mark) for code in codes]

    def tabs(self) -> list[Tab]:
        return [
            Tab(name, bool(self._book._sheet_visibility[index]), partial(self._sheet, index))
            for index, name in enumerate(self._book.sheet_names())
        ]

    def _sheet(self, index: int) -> Worksheet:
        read = self._book.sheet_by_index(index)
        sheet = Worksheet(
            hidden_rows={y + 1 for y, row in read.rowinfo_map.items() if row.hidden},
            hidden_columns={x for x, column in read.colinfo_map.items() if column.hidden or not column.width},
            merges=[Merge(top + 1, bottom, left, right - 1) for top, bottom, left, right in read.merged_cells],
        )
        for y in range(read.nrows):
            if cells := {x: self._value(cell) for x, cell in enumerate(read.row(y)) if cell.value != ""}:
                sheet.rows[y + 1] = cells
        records = list(self._records(self._book._sh_abs_posn[index], _FILTER_MODE, _FORMULA))
        sheet.is_filtered = any(kind == _FILTER_MODE for kind, _ in records)
        # Excel signs what it has calculated. A program that calculates nothing saves every result as empty text.
        formulas = [data for kind, data in records if kind == _FORMULA]
        if all(data[6:14] == _EMPTY_RESULT for data in formulas) and not any(
            self._records(self._book.base, _CALCULATED_BY)
        ):
            sheet.uncalculated = [(y + 1, x) for y, x in (struct.unpack_from("<HH", data) for data in formulas)]
        return sheet

    def _value(self, cell: xlrd.sheet.Cell) -> object:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return self._formats[cell.xf_index or 0](float(cell.value))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(int(cell.value), "#N/A")
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def _records(self, start: int, *kinds: int) -> Iterator[tuple[int, bytes]]:
        """xlrd passes over filters, and does not say which cells are formulas."""
        stream, kind = self._book.mem or b"", None
        while kind != _END and start + 4 <= len(stream):
            kind, size = struct.unpack_from("<HH", stream, start)
            start += 4 + size
            if kind in kinds:
                yield kind, stream[start - size : start]
