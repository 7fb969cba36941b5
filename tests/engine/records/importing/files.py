"""Writes a table in each format. A cell that is a pair is a value and its number format."""

import csv
import io

import xlwt
from xlsxwriter import Workbook


def text(rows, **_):
    content = io.StringIO()
    csv.writer(content, delimiter=";").writerows(rows)
    return content.getvalue().encode()


def xlsx(rows, merges=(), hidden_rows=(), hidden_columns=(), others=(), change=lambda sheet: None):
    content = io.BytesIO()
    with Workbook(content) as book:
        for name, is_hidden, lines in (("Dados", False, rows), *others):
            sheet = book.add_worksheet(name)
            for top, bottom, left, right in merges:
                sheet.merge_range(top, left, bottom, right, "")
            for y, x, value, code in _cells(lines):
                sheet.write(y, x, value, book.add_format({"num_format": code}))
            if is_hidden:
                sheet.hide()
        sheet = book.worksheets()[0]
        for y in hidden_rows:
            sheet.set_row(y, options={"hidden": True})
        for x in hidden_columns:
            sheet.set_column(x, x, options={"hidden": True})
        change(sheet)
    return content.getvalue()


def xls(rows, merges=(), hidden_rows=(), hidden_columns=(), others=()):
    book, content = xlwt.Workbook(), io.BytesIO()
    for name, is_hidden, lines in (("Dados", False, rows), *others):
        sheet = book.add_sheet(name)
        sheet.visibility = int(is_hidden)
        sheet.merged_ranges.extend(merges)
        for y, x, value, code in _cells(lines):
            value = xlwt.Formula(value[1:]) if str(value).startswith("=") else value
            sheet.write(y, x, value, xlwt.easyxf(num_format_str=code))
    for y in hidden_rows:
        book.get_sheet(0).row(y).hidden = True
    for x in hidden_columns:
        book.get_sheet(0).col(x).hidden = True
    book.save(content)
    return content.getvalue()


def _cells(rows):
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            if cell is not None:
                yield y, x, *(cell if isinstance(cell, tuple) else (cell, "General"))
