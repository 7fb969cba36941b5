"""The XML parts of a DOCX file."""

import io
import posixpath
import zipfile
from typing import Any

from lxml import etree

from atende_engine.core.errors import TooLarge

MAX_MARKUP_BYTES = 32 * 2**20
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_STRICT = {
    b"purl.oclc.org/ooxml/wordprocessingml/main": b"schemas.openxmlformats.org/wordprocessingml/2006/main",
    b"purl.oclc.org/ooxml/officeDocument/relat": b"schemas.openxmlformats.org/officeDocument/2006/relat",
}

Element = Any


class Package:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._unpacked = 0
        main = _target(self._part("_rels/.rels"), "Type", "/officeDocument") or "word/document.xml"
        self._folder, name = posixpath.split(main)
        self.document = self._part(main)
        self.relationships = self._part(f"{self._folder}/_rels/{name}.rels")
        self._parts: dict[str, Element] = {}

    def related(self, kind: str) -> Element | None:
        return self._beside(_target(self.relationships, "Type", f"/{kind}") or f"{kind}.xml")

    def referred_to(self, reference: Element) -> Element | None:
        return self._beside(_target(self.relationships, "Id", reference.get(_ID)) or "")

    def _beside(self, target: str) -> Element | None:
        if target not in self._parts:
            part = self._parts[target] = self._part(posixpath.join(self._folder, target))
            for link in () if part is None else part.iter(f"{W}hyperlink"):
                link.attrib.pop(_ID, None)  # The id means another address in the main part.
        return self._parts[target]

    def _part(self, path: str) -> Element:
        try:
            entry = self._archive.getinfo(posixpath.normpath(path).lstrip("/"))
        except KeyError:
            return None
        self._unpacked += entry.file_size
        if self._unpacked > MAX_MARKUP_BYTES:
            raise TooLarge(f"the file unpacks to more than {MAX_MARKUP_BYTES // 2**20} MiB besides its images")
        markup = self._archive.read(entry)
        for strict, usual in _STRICT.items():
            markup = markup.replace(strict, usual)
        return etree.fromstring(markup, etree.XMLParser(resolve_entities=False, remove_comments=True))


def value(parent: Element | None, *path: str) -> str | None:
    """The `val` of the element at that path; "1" for a switch that has none."""
    found = None if parent is None else parent.find("/".join(W + name for name in path))
    return None if found is None else str(found.get(f"{W}val", "1"))


def text_run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run


def _target(relationships: Element | None, attribute: str, wanted: str) -> str | None:
    for found in () if relationships is None else relationships:
        given = found.get(attribute, "")
        if wanted in (given, given[given.rfind("/") :]):
            return str(found.get("Target"))
    return None
