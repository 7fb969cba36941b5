"""Counts numbered paragraphs as Word does, and writes each one's number into its text."""

import re
from collections import defaultdict

from atende_engine.knowledge.formats.docx.package import Element, Package, W, text_run, value
from atende_engine.knowledge.formats.docx.styles import RunStyles
from atende_engine.knowledge.formats.numerals import numeral

_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}


class Numbering:
    def __init__(self, package: Package, styles: RunStyles) -> None:
        self._styles = styles
        self._levels: dict[str, dict[int, Element]] = {}
        self._counts: dict[str, dict[int, int]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        part = package.related("numbering")
        if part is None:
            return
        definitions = {found.get(f"{W}abstractNumId"): found for found in part.iterfind(f"{W}abstractNum")}
        linked = {link: found for found in definitions.values() if (link := value(found, "styleLink"))}
        shared: dict[Element, dict[int, int]] = defaultdict(dict)
        for series in part.iterfind(f"{W}num"):
            id, definition = series.get(f"{W}numId"), definitions.get(value(series, "abstractNumId"))
            definition = linked.get(value(definition, "numStyleLink") or "", definition)
            if definition is None:
                continue
            levels = [*definition.iter(f"{W}lvl"), *series.iter(f"{W}lvl")]
            self._levels[id] = {int(level.get(f"{W}ilvl", 0)): level for level in levels}
            self._counts[id] = shared[definition]
            for override in series.iterfind(f"{W}lvlOverride"):
                if start := value(override, "startOverride"):
                    self._restarts[id, int(override.get(f"{W}ilvl", 0))] = int(start)

    def write(self, body: Element) -> None:
        for paragraph in list(body.iter(f"{W}p")):
            if any(value(paragraph, "pPr", "rPr", gone) for gone in ("del", "moveFrom")):
                continue
            has_text = any(text.text for text in paragraph.iter(f"{W}t"))
            if not has_text and value(paragraph, "pPr", "rPr", "vanish"):
                continue
            if (label := self._label(paragraph)) and has_text:
                paragraph.insert(1, text_run(f"{label} "))

    def _label(self, paragraph: Element) -> str:
        style = value(paragraph, "pPr", "pStyle")
        holders = [paragraph, *self._styles.chain(style)]
        id, given = (
            next((found for holder in holders if (found := value(holder, "pPr", "numPr", name))), "")
            for name in ("numId", "ilvl")
        )
        levels = self._levels.get(id, {})
        depth = int(given or next((n for n in levels if style and value(levels[n], "pStyle") == style), 0))
        if depth not in levels:
            return ""
        counts = self._counts[id]
        for above in range(depth):
            counts.setdefault(above, int(value(levels.get(above), "start") or 1))
        following = counts[depth] + 1 if depth in counts else int(value(levels[depth], "start") or 1)
        counts[depth] = self._restarts.pop((id, depth), following)
        for deeper in [n for n in counts if n > depth and value(levels.get(n), "lvlRestart") != "0"]:
            del counts[deeper]
        if value(levels[depth], "numFmt") == "bullet":
            return "*"

        def number(mark: re.Match[str]) -> str:
            level = int(mark[1]) - 1
            kind = "" if value(levels[depth], "isLgl") else value(levels.get(level), "numFmt") or ""
            text = "" if kind == "none" else numeral(counts.get(level, 1), _KINDS.get(kind, ""))
            return text + "º" * (kind == "ordinal")

        return re.sub(r"%(\d)", number, value(levels[depth], "lvlText") or "")
