"""HTML: takes out what a browser would not show, and turns styles that carry meaning into tags."""

import re
from itertools import pairwise
from typing import Any

import lxml.html
from cssselect2 import ElementWrapper
from lxml import etree

from atende_engine.knowledge.formats import css
from atende_engine.knowledge.formats.converter import to_markdown
from atende_engine.knowledge.formats.panels import Panels
from atende_engine.knowledge.formats.reading import Reading, left_out
from atende_engine.knowledge.formats.typography import lowered, raised, tidy
from atende_engine.uploads.decoding import decoded

_NEVER_SHOWN = (
    "title",
    "script",
    "style",
    "template",
    "svg",
    "noscript",
    "iframe",
    "datalist",
    "video",
    "audio",
    "xml",
)
_LIST_TYPES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_TYPES |= {"lower-roman": "i", "upper-roman": "I"}


def read(content: bytes) -> Reading:
    return read_markup(decoded(content))


def read_markup(markup: str) -> Reading:
    # lxml drops what follows these end tags, which browsers show, and refuses control characters.
    markup = re.sub(r"(?i)</(?:body|html)\s*>|[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", markup)
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser)
    if root is None:
        return Reading("", [])
    sheets = root.xpath("//style[not(ancestor::noscript or ancestor::template)]")
    page = _HtmlPage(css.Styles(sheet.text or "" for sheet in sheets if css.is_for_screen(sheet.get("media", ""))))
    # With its style sheet missing, the colour behind a text is not known.
    is_whole = not root.xpath("//link[contains(@rel, 'stylesheet')]")
    page.show(ElementWrapper.from_html_root(root), {} if is_whole else {"background": "unknown"})
    for element, tag in page.new_tags:
        element.tag = tag
    etree.strip_elements(root, "removed", with_tail=False)
    text = to_markdown(lxml.html.tostring(root, encoding="unicode"))
    text = re.sub("~~( ?)~~", r"\1", text) if page.has_struck else text  # One stroke over several elements.
    return Reading(tidy(text), left_out("Hidden text was", page.hidden))


class _HtmlPage:
    def __init__(self, styles: css.Styles) -> None:
        self._styles = styles
        self._panels = Panels()
        self._last = ""
        self.has_struck = False
        self.hidden: list[str] = []
        self.new_tags: list[tuple[Any, str]] = []
        """Changed only after the walk, since selectors look at the tree."""

    def show(self, node: ElementWrapper, parent: css.Style) -> None:
        element = node.etree_element
        style = self._styles.of(node)
        is_closed = css.is_removed(style) or style.get("visibility") == "hidden"
        # Scripts reveal a page that starts out wholly hidden.
        if is_closed and (element.tag in ("html", "body") or self._panels.opens(element)):
            style = {name: value for name, value in style.items() if name.startswith(("color", "background"))}
        if element.tag in _NEVER_SHOWN or css.is_removed(style):
            if element.tag not in _NEVER_SHOWN:
                self._hide(element.text_content())
            self.new_tags.append((element, "removed"))
            return
        state = css.inherited(parent, style)
        if state.get("visibility") != "hidden":
            self._panels.see(element)
        if shift := self._shift(element, style):
            state["shift"] = shift
        if "line-through" in style.get("text-decoration", ""):
            state["struck"], self.has_struck = "yes", True
        if element.tag == "ol" and style.get("list-style") in _LIST_TYPES:
            element.set("type", _LIST_TYPES[style["list-style"]])
        if element.tag == "span" and style.get("display") in ("block", "flex", "grid"):
            self.new_tags.append((element, "div"))
        element.text = self._text(element.text, state)
        for child in node.iter_children():
            self.show(child, state)
            child.etree_element.tail = self._text(child.etree_element.tail, state)
        if style.get("display", "").endswith(("flex", "grid", "table-row")):  # Each child is a box of its own.
            for one, other in pairwise(element):
                if not one.tail and not (other.text or "").startswith((",", ".")):
                    one.tail = " "

    def _shift(self, element: Any, style: css.Style) -> str | None:
        # Many sites set these two back on the baseline, and move them by their position.
        align = {"sup": "super", "sub": "sub"}.get(element.tag) or style.get("vertical-align", "")
        if align in ("super", "sub"):
            return align
        # Shops raise the cents in many ways, all on a short run of digits right after the price.
        if self._last[-1:].isdigit() and element.tag in ("span", "small") and (element.text or "").isdecimal():
            is_lifted = align in ("top", "text-top") or (css.size(align) or 0) > 0
            is_cents = re.search("cent(?:s|avo)|decimal|fraction", element.get("class", "").lower())
            if is_lifted or is_cents or (css.size(style.get("top")) or 0) < 0 or element.tag == "small":
                return "super"
        return None

    def _text(self, text: str | None, state: css.Style) -> str | None:
        if not text or text.isspace():
            return text
        if css.is_invisible(state):
            self._hide(text)
            return " "
        self._last = text[-40:]
        if "shift" in state:
            text = raised(text) if state["shift"] == "super" else lowered(text)
        if "struck" in state:
            text = text.replace(text.strip(), f"~~{' '.join(text.split())}~~")
        return text

    def _hide(self, text: str) -> None:
        if text.strip():
            self.hidden.append(f'after "{" ".join(self._last.split())}"' if self._last else "at the start")
