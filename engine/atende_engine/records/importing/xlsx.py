"""The sheets of an XLSX file.

calamine gives neither formats nor what is hidden, and fills the space up to the furthest cell. openpyxl is slower,
and its streaming mode gives neither hidden nor merged cells.
"""

import io
import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any
from zipfile import ZipFile

from lxml import etree
from xlrd.formatting import std_format_strings

from atende_engine.records.importing.formats import formatter, plain_number, unformatted
from atende_engine.records.importing.worksheet import Merge, Tab, Worksheet

Element = Any

_TRUE = ("1", "true")
_DIGITS = "0123456789"
_COLUMNS = 16_384
_ESCAPED = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_LOCAL_DATES = dict.fromkeys((*range(27, 37), *range(50, 59)), "yyyy-mm-dd")


class Xlsx:
    def __init__(self, content: bytes, decimal_mark: str) -> None:
        self._zip = ZipFile(io.BytesIO(content))
        self._names = {name.lower().replace("\\", "/"): name for name in self._zip.namelist()}
        [self._book] = self._parts("", "officeDocument").values()
        from_1904 = any(each.get("date1904") in _TRUE for each in self._elements(self._book, "workbookPr"))
        self._recalculates = any(each.get("fullCalcOnLoad") in _TRUE for each in self._elements(self._book, "calcPr"))
        self._formats = {str(index): formatter(code, from_1904, decimal_mark) for index, code in self._format_codes()}
        parts = self._parts(self._book, "sharedStrings").values()
        self._strings = [_text(item) for part in parts for item in self._elements(part, "si")]

    def tabs(self) -> list[Tab]:
        parts = self._parts(self._book, "worksheet")
        return [
            Tab(sheet.get("name"), sheet.get("state", "visible") != "visible", partial(self._sheet, parts[id]))
            for sheet in self._elements(self._book, "sheet")
            for attribute, id in sheet.items()
            if attribute.endswith("}id") and id in parts
        ]

    def _sheet(self, part: str) -> Worksheet:
        sheet, number = Worksheet(), 0
        formulas: list[tuple[int, int]] = []
        for element in self._elements(part, "row", "col", "mergeCell", "filterColumn", "sheetPr"):
            tag = element.tag.rpartition("}")[2]
            if tag == "row":
                number = int(element.get("r", number + 1))
                if cells := self._cells(element, number, formulas, sheet.uncalculated):
                    sheet.rows[number] = cells
                if _is_hidden(element, "ht"):
                    sheet.hidden_rows.add(number)
            elif tag == "col" and _is_hidden(element, "width"):
                sheet.hidden_columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), _COLUMNS)))
            elif tag == "mergeCell":
                corners = element.get("ref").split(":")
                (top, left), (bottom, right) = _position(corners[0]), _position(corners[-1])
                sheet.merges.append(Merge(top, bottom, left, right))
            elif (tag == "filterColumn" and len(element)) or element.get("filterMode") in _TRUE:
                sheet.is_filtered = True
        for table in self._parts(part, "table").values():
            sheet.is_filtered |= any(len(column) for column in self._elements(table, "filterColumn"))
        # Some programs save 0 for every formula, and ask whoever opens the file to work them out.
        if self._recalculates and not any(unformatted(sheet.rows.get(y, {}).get(x)) for y, x in formulas):
            sheet.uncalculated = formulas
        return sheet

    def _cells(
        self, row: Element, number: int, formulas: list[tuple[int, int]], uncalculated: list[tuple[int, int]]
    ) -> dict[int, object]:
        cells: dict[int, object] = {}
        x = -1
        for cell in row:
            place, kind, text = cell.get("r"), cell.get("t"), None
            x = _column(place.rstrip(_DIGITS)) if place else x + 1
            is_formula = False
            for child in cell:
                if (tag := child.tag[-2:]) == "}v":
                    text = child.text
                elif tag == "is":
                    text = _text(child)
                elif tag == "}f":
                    is_formula = True
            if is_formula:
                formulas.append((number, x))
                if not text and kind != "str":
                    uncalculated.append((number, x))
            if not text:
                continue
            if kind == "s":
                cells[x] = self._strings[int(text)]
            elif kind is None or kind == "n":
                cells[x] = self._formats.get(cell.get("s", "0"), plain_number)(float(text))
            elif kind == "b":
                cells[x] = text in _TRUE
            else:
                cells[x] = datetime.fromisoformat(text) if kind == "d" and "-" in text else text
        return cells

    def _format_codes(self) -> Iterator[tuple[int, str]]:
        codes = _LOCAL_DATES | std_format_strings
        for part in self._parts(self._book, "styles").values():
            for group in self._elements(part, "numFmts", "cellXfs"):
                if group.tag.endswith("numFmts"):
                    codes |= {int(each.get("numFmtId")): each.get("formatCode", "") for each in group}
                else:
                    yield from enumerate(codes.get(int(style.get("numFmtId", 0)), "") for style in group)

    def _parts(self, of: str, kind: str) -> dict[str, str]:
        """The paths of the parts of a kind that a part refers to, by their ids."""
        folder, name = posixpath.split(of)
        links = posixpath.join(folder, "_rels", f"{name}.rels")
        paths = {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/").lower()
            for link in (self._elements(links, "Relationship") if links in self._names else ())
            if link.get("Type").endswith(f"/{kind}")
        }
        return {id: path for id, path in paths.items() if path in self._names}

    def _elements(self, part: str, *tags: str) -> Iterator[Element]:
        """Each is emptied once it has been looked at."""
        with self._zip.open(self._names[part]) as stream:
            wanted = [f"{{*}}{tag}" for tag in tags]
            for _, element in etree.iterparse(stream, tag=wanted, resolve_entities=False, remove_comments=True):
                yield element
                element.clear()


def _text(item: Element) -> str:
    if len(item) == 1 and item[0].tag.endswith("}t"):
        text: str = item[0].text or ""
    else:
        text = "".join(run.text or "" for run in item.iter("{*}t") if not run.getparent().tag.endswith("rPh"))
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _TRUE or float(element.get(size, 1)) == 0


def _position(place: str) -> tuple[int, int]:
    letters = place.rstrip(_DIGITS)
    return int(place[len(letters) :]), _column(letters)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1
