"""The styles that a page gives its own elements. Style sheets in other files cannot be seen."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

Style = dict[str, str]

SCREEN_PIXELS = 1280
# A browser's own rules, and the usual classes of frameworks, whose sheets are in other files.
_DEFAULTS = """
.flex, .d-flex, .grid {display: flex}
[hidden], dialog:not([open]), .hidden, .hide, .d-none, .is-hidden, .sr-only, .visually-hidden, .screen-reader-text
  {display: none}
[class*="md:block"], [class*="lg:block"], [class*="md:flex"], [class*="lg:flex"], [class*="sm:block"],
[class*="sm:flex"], .d-sm-block, .d-md-block, .d-lg-block, .d-sm-flex, .d-md-flex, .d-lg-flex {display: block}
.invisible {visibility: hidden}
s, del, strike, .line-through, .text-decoration-line-through {text-decoration: line-through}
"""
_SHORTHANDS = {
    "text-decoration-line": "text-decoration",
    "background-color": "background",
    "list-style-type": "list-style",
}


class Styles:
    def __init__(self, sheets: Iterable[str]) -> None:
        self._matcher = cssselect2.Matcher()
        for origin, sheet in enumerate([_DEFAULTS, *sheets]):
            for rule in _rules(tinycss2.parse_stylesheet(sheet)):
                try:
                    selectors = cssselect2.compile_selector_list(rule.prelude)
                except cssselect2.SelectorError:
                    continue
                declarations = _declarations(rule.content)
                for selector in selectors:
                    if not selector.pseudo_element:
                        self._matcher.add_selector(selector, (origin > 0, declarations))

    def of(self, element: cssselect2.ElementWrapper) -> Style:
        attributes = element.etree_element.attrib
        matches = sorted((match[-1] for match in self._matcher.match(element)), key=lambda match: match[0])
        declarations = [declaration for _, found in matches for declaration in found]
        if "style" in attributes:
            declarations += _declarations(attributes["style"])
        old = {"color": "color", "bgcolor": "background", "background": "background-image"}
        style = {name: attributes[attribute].lower() for attribute, name in old.items() if attribute in attributes}
        return style | {name: value for _, name, value in sorted(declarations, key=lambda found: found[0])}


def is_removed(style: Style) -> bool:
    """Whether nothing inside the element can be seen."""
    is_flat = any(size(style.get(name)) == 0 for name in ("height", "max-height", "width", "max-width"))
    fades_in = any(name.startswith(("animation", "transition")) for name in style)
    is_placed = style.get("position") in ("absolute", "fixed", "relative")
    offsets = ("text-indent", "margin-left", *(("left", "top", "right") if is_placed else ()))
    return (
        style.get("display") == "none"
        or (size(style.get("opacity")) == 0 and not fades_in)
        or (is_flat and "hidden" in (style.get("overflow"), style.get("overflow-y")))
        or any((size(style.get(name)) or 0) <= -999 for name in offsets)
        or bool(re.fullmatch(r"rect\((?:[01](?:px)?[, ]*){4}\)", style.get("clip", "")))
    )


def inherited(parent: Style, style: Style) -> Style:
    """What decides whether an element's own text can be seen."""
    names = ("visibility", "font-size", "color", "background", "background-image")
    own = {name: style[name] for name in names if style.get(name, "inherit") not in ("inherit", "unset")}
    if own.get("background") in ("transparent", "none"):
        del own["background"]
    if style.get("position") in ("absolute", "fixed"):  # It may lie over anything.
        own.setdefault("background", "unknown")
    return parent | own


def is_invisible(style: Style) -> bool:
    font = style.get("font-size", "")
    if style.get("visibility") in ("hidden", "collapse") or size(font) == 0 or font in ("1px", "1pt"):
        return True
    if "color" not in style or "background-image" in style:
        return False
    color, background = parse_color(style["color"]), parse_color(style.get("background", "white"))
    return isinstance(color, tuple) and background is not None and (color == background or color[3] == 0)


def size(value: str | None) -> float | None:
    number = re.fullmatch(r"(-?(?:\d+(?:\.\d*)?|\.\d+))[a-z%]*", value or "")
    return float(number[1]) if number else None


def is_for_screen(media: str) -> bool:
    def holds(query: str) -> bool:
        for bound, number, unit in re.findall(r"(min|max)-width\s*:\s*(\d+)[.\d]*(px|r?em)", query):
            if (int(number) * (1 if unit == "px" else 16) <= SCREEN_PIXELS) != (bound == "min"):
                return False
        return not re.search("print|speech|portrait|prefers-", query)

    return any(holds(query) != query.strip().startswith("not ") for query in media.lower().split(","))


def _rules(nodes: list[Any]) -> Iterator[Any]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        is_group = node.type == "at-rule" and node.lower_at_keyword in ("media", "layer", "supports")
        if is_group and node.content and is_for_screen(tinycss2.serialize(node.prelude)):
            yield from _rules(tinycss2.parse_rule_list(node.content))


def _declarations(source: Any) -> list[tuple[bool, str, str]]:
    return [
        (
            found.important,
            _SHORTHANDS.get(found.lower_name, found.lower_name),
            tinycss2.serialize(token for token in found.value if token.type != "comment").strip().lower(),
        )
        for found in tinycss2.parse_blocks_contents(source)
        if found.type == "declaration"
    ]
