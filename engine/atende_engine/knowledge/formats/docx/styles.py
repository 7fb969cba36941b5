"""The look of a run of text, from its own properties and from the styles that it inherits."""

from lxml import etree

from atende_engine.knowledge.formats.docx.package import Element, Package, W, value

_OFF = (None, "0", "false", "off")


class RunStyles:
    def __init__(self, package: Package) -> None:
        part = package.related("styles")
        self._styles = {} if part is None else {style.get(f"{W}styleId"): style for style in part.iter(f"{W}style")}
        self._properties: dict[str | None, dict[str, str]] = {}
        # White text may then lie over something dark.
        self._has_backdrop = bool(package.document.xpath("//*[@behindDoc='1' or local-name()='background']"))

    def chain(self, id: str | None) -> list[Element]:
        """The style and those that it is based on, the nearest first."""
        found: list[Element] = []
        while (style := self._styles.get(id)) is not None and style not in found:
            found.append(style)
            id = value(style, "basedOn")
        return found

    def is_hidden(self, run: Element) -> bool:
        look = self._look(run)
        if look.get("vanish") not in _OFF or look.get("sz") in ("1", "2"):
            return True
        if look.get("color", "").upper() != "FFFFFF" or self._has_backdrop or {"shd", "highlight"} & look.keys():
            return False
        for cell in run.iterancestors(f"{W}tbl"):
            if any(part.find(f".//{W}shd") is not None for part in self.chain(value(cell, "tblPr", "tblStyle"))):
                return False
        return not any(
            holder.tag == f"{W}txbxContent" or _is_shaded(holder.find(f"{holder.tag}Pr/{W}shd"))
            for holder in run.iterancestors(f"{W}p", f"{W}tc", f"{W}tbl", f"{W}txbxContent")
        )

    def write(self, run: Element) -> None:
        """Gives the run what it inherits, in the only forms that mammoth reads."""
        look = self._look(run)
        lift = look.get("position", "0")
        shift = "subscript" if lift.startswith("-") else "superscript"
        is_moved = lift != "0" and "".join(run.itertext()).strip().isdecimal()
        own = {"vertAlign": shift if is_moved else look.get("vertAlign")}
        own["strike"] = "1" if look.get("strike") not in _OFF or look.get("dstrike") not in _OFF else None
        for name, setting in own.items():
            if setting:
                if run.find(f"{W}rPr") is None:
                    run.insert(0, etree.Element(f"{W}rPr"))
                run.find(f"{W}rPr").insert(0, etree.Element(W + name, {f"{W}val": setting}))

    def _look(self, run: Element) -> dict[str, str]:
        paragraph = next(run.iterancestors(f"{W}p"), None)
        own = _properties(run)
        return self._of(value(paragraph, "pPr", "pStyle")) | self._of(own.get("rStyle")) | own

    def _of(self, id: str | None) -> dict[str, str]:
        if id not in self._properties:
            found = self._properties[id] = {}
            for style in reversed(self.chain(id)):
                found |= _properties(style) | ({"shd": "1"} if _is_shaded(style.find(f"{W}pPr/{W}shd")) else {})
        return self._properties[id]


def _properties(holder: Element) -> dict[str, str]:
    return {
        found.tag.removeprefix(W): found.get(f"{W}val", "1")
        for found in holder.iterfind(f"{W}rPr/*")
        if found.tag != f"{W}shd" or _is_shaded(found)
    }


def _is_shaded(shading: Element | None) -> bool:
    if shading is None:
        return False
    return shading.get(f"{W}val") == "solid" or shading.get(f"{W}fill", "auto").upper() not in ("AUTO", "FFFFFF")
