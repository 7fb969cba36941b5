"""Writes HTML, all of which is visible, as Markdown."""

from collections import defaultdict
from itertools import count
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from atende_engine.knowledge.formats.numerals import numeral
from atende_engine.knowledge.formats.reading import within_limit
from atende_engine.knowledge.formats.tables import Cell, Row, table

_BLOCKS = ["header", "footer", "main", "nav", "aside", "address", "figure", "details", "summary", "form", "fieldset"]
_BLOCKS += ["legend", "center", "option", "button", "dialog"]


def to_markdown(markup: str) -> str:
    page = BeautifulSoup(markup, "lxml")
    for block in page.find_all(_BLOCKS):  # markdownify would run their texts together.
        block.name = "div"
    for layout in filter(_is_layout, page.find_all("table")):
        for part in [layout, *(part for row in _rows(layout) for part in (row, *_cells(row)))]:
            part.name = "div"
    for items in page.find_all("ol"):
        _number(items)
    # Struck text is marked already.
    converter = _Converter(
        heading_style="atx", strip=["img", "s", "del"], escape_asterisks=False, escape_underscores=False
    )
    return converter.convert_soup(page)


class _Converter(MarkdownConverter):
    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.name != "table":
            return str(super().process_tag(node, parent_tags))  # type: ignore[misc]
        grid = self._grid(node)
        if "_inline" in parent_tags:
            return " " + "; ".join(" ".join(cell.text for cell in dict.fromkeys(row)) for row in grid) + " "
        # Browsers show a caption, and whatever else is outside the cells, above the table.
        for cell in [cell for row in _rows(node) for cell in _cells(row)]:
            cell.clear()
        return "\n\n" + f"{' '.join(node.get_text(' ').split())}\n{table(grid)}".strip() + "\n\n"

    def _grid(self, node: Tag) -> list[Row]:
        rows, size = _rows(node), 0
        places: dict[int, dict[int, Cell]] = defaultdict(dict)
        for top, row in enumerate(rows):
            free = (column for column in count() if column not in places[top])
            for tag in _cells(row):
                tag.name, is_heading = "td", tag.name == "th" or bool(row.parent and row.parent.name == "thead")
                cell, left = Cell(self.process_tag(tag, {"table"}).strip(), is_heading), next(free)
                width, height = max(_integer(tag, "colspan", 1), 1), _integer(tag, "rowspan", 1) or len(rows)
                for below in range(top, min(top + height, len(rows))):
                    if rows[below].parent is not row.parent and not is_heading:
                        break
                    within_limit(size := size + min(width, 1000))
                    places[below] |= dict.fromkeys(range(left, left + min(width, 1000)), cell)
        return [[row.get(n) or Cell() for n in range(max(row, default=-1) + 1)] for _, row in sorted(places.items())]

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        return text

    convert_th = convert_tr = convert_td

    def convert_br(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n{text}" if "td" in parent_tags else str(super().convert_br(el, text, parent_tags))  # type: ignore[misc]

    def convert_p(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n{text}\n" if "td" in parent_tags else str(super().convert_p(el, text, parent_tags))  # type: ignore[misc]

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        marker = f"{el.get('data-marker', '*')} "
        return marker + text.strip().replace("\n", "\n" + " " * len(marker)) + "\n" if text.strip() else ""

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        if str(el.get("href", "")).startswith(("#", "javascript:", "data:")):
            return text
        el.attrs.pop("title", None)
        return str(super().convert_a(el, text, parent_tags))  # type: ignore[misc]

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        if el.get("type") in ("checkbox", "radio"):
            return "[x] " if el.has_attr("checked") else "[ ] "
        return "" if str(el.get("type")).lower() in ("hidden", "password") else f" {el.get('value', '')} "


def _rows(table: Tag) -> list[Tag]:
    def inside(parent: Tag) -> list[Tag]:
        children = [child for child in parent.children if isinstance(child, Tag) and child.name != "table"]
        children.sort(key=lambda child: {"thead": -1, "tfoot": 1}.get(child.name, 0))
        return [row for child in children for row in ([child] if child.name == "tr" else inside(child))]

    return inside(table)


def _cells(row: Tag) -> list[Tag]:
    return [child for child in row.children if isinstance(child, Tag) and child.name in ("td", "th")]


def _is_layout(table: Tag) -> bool:
    """Whether it only arranges the page, as in e-mails and old sites."""
    widths = [len(_cells(row)) for row in _rows(table)]
    if table.get("role") == "presentation" or max(widths, default=0) < 2:
        return True
    return sum(width > 1 for width in widths) < 2 and bool(table.find(["table", "h1", "h2", "h3"]))


def _number(items: Tag) -> None:
    found = items.find_all("li", recursive=False)
    step = -1 if items.has_attr("reversed") else 1
    number = _integer(items, "start", 1 if step > 0 else len(found))
    for item in found:
        number = _integer(item, "value", number)
        item["data-marker"] = numeral(number, str(items.get("type"))) + "."
        number += step


def _integer(tag: Tag, attribute: str, default: int) -> int:
    value = str(tag.get(attribute, "")).strip()[:9]
    return int(value) if value.isdecimal() else default
