"""DOCX: rewrites the document as Word would show it, in one part, which mammoth then turns into HTML."""

import io
import re
import zipfile
from copy import deepcopy

import mammoth
from lxml import etree

from atende_engine.core.errors import Invalid
from atende_engine.knowledge.formats.docx.numbering import Numbering
from atende_engine.knowledge.formats.docx.package import Element, Package, W, text_run, value
from atende_engine.knowledge.formats.docx.styles import RunStyles
from atende_engine.knowledge.formats.html import read_markup
from atende_engine.knowledge.formats.reading import Reading, is_flyer, left_out

PAGE_PICTURE_SQUARE_CM = 200
MIN_CHARACTERS_A_PICTURE = 100
_EMU_A_CM = 360_000
_TABBED_LINES = re.compile(r"(?:<p>(?:(?!</p>)[^\t])*+\t(?:(?!</p>).)*+</p>){2,}")


def read(content: bytes) -> Reading:
    package = Package(content)
    body = package.document.find(f"{W}body")
    _add_margins(body, package)
    _add_notes(body, package)
    for choice in list(body.iter("{*}AlternateContent")):  # Each branch holds the same thing.
        choice[:] = [branch for branch in choice if branch.find(f".//{W}t") is not None][:1] or choice[:1]
    etree.strip_tags(body, "{*}AlternateContent", "{*}Choice", "{*}Fallback")

    warnings = left_out("Comments were", [_place(mark) for mark in body.iter(f"{W}commentReference")])
    warnings += left_out("Text deleted in tracked changes was", _accept_changes(body))
    styles = RunStyles(package)
    warnings += left_out("Hidden text was", _apply_styles(body, styles))
    pictures = [_place(size) for size in body.iter("{*}extent") if _square_cm(size) > PAGE_PICTURE_SQUARE_CM]
    charts = [drawn for drawn in body.iter("{*}graphicData") if drawn.get("uri", "").endswith(("chart", "diagram"))]
    warnings += left_out("Charts and diagrams were", [_place(chart) for chart in charts])
    _unbox(body)
    _simplify(body)
    Numbering(package, styles).write(body)

    text = read_markup(_TABBED_LINES.sub(_as_table, mammoth.convert_to_html(_zipped(package)).value)).text
    if len(text) < MIN_CHARACTERS_A_PICTURE * len(pictures) and not (len(pictures) == 1 and is_flyer(text)):
        raise Invalid("the file is pictures with almost no text; if it is a scan, run it through OCR first")
    return Reading(text, warnings + left_out("Large pictures, and any text in them, were", pictures))


def _add_margins(body: Element, package: Package) -> None:
    """Each header goes once before the text, and each footer once after it."""
    settings = package.related("settings")
    has_even = settings is not None and value(settings, "evenAndOddHeaders") not in (None, "0", "false")
    seen = set()
    for reference in list(body.iter(f"{W}headerReference", f"{W}footerReference")):
        has_first = value(reference.getparent(), "titlePg") not in (None, "0", "false")
        if not {"first": has_first, "even": has_even}.get(reference.get(f"{W}type"), True):
            continue
        part = package.referred_to(reference)
        if part is not None and (text := "".join(part.itertext())) not in seen:
            seen.add(text)
            at = 0 if reference.tag == f"{W}headerReference" else len(body)
            body[at:at] = list(part)


def _add_notes(body: Element, package: Package) -> None:
    """A note goes in brackets where it is called, so that it is in the same chunk as what it qualifies."""
    for kind in ("footnote", "endnote"):
        part = package.related(f"{kind}s")
        notes = {} if part is None else {note.get(f"{W}id"): note for note in part}
        for reference in list(body.iter(f"{W}{kind}Reference")):
            note = notes.pop(reference.get(f"{W}id"), None)
            if note is None:
                continue
            holder = etree.Element(f"{W}smartTag")
            for paragraph in note.iter(f"{W}p"):
                holder.append(text_run(" " if len(holder) else " ["))
                holder.extend(deepcopy(child) for child in paragraph if child.tag != f"{W}pPr")
            holder.append(text_run("]"))
            if first := holder.findall(f".//{W}t")[1:2]:
                first[0].text = (first[0].text or "").lstrip()
            reference.getparent().addnext(holder)
            reference.tag = f"{W}noteCall"
        etree.strip_elements(body, f"{W}{kind}Reference")


def _accept_changes(body: Element) -> list[str]:
    etree.strip_elements(body, *(f"{W}{kind}PrChange" for kind in ("r", "p", "tr", "tc", "tbl")))
    etree.strip_tags(body, f"{W}moveTo")
    # An empty one marks a paragraph or a row, which mammoth takes out.
    gone = [change for change in body.iter(f"{W}del", f"{W}moveFrom") if len(change)]
    for change in gone:
        change.clear()
    return [_place(change) for change in gone]


def _apply_styles(body: Element, styles: RunStyles) -> list[str]:
    """Gives the places of hidden text."""
    hidden = []
    for run in list(body.iter(f"{W}r")):
        if not styles.is_hidden(run):
            styles.write(run)
            continue
        if (call := run.find(f"{W}noteCall")) is not None:
            call.getparent().getnext().clear()
        if "".join(run.itertext()).strip():
            hidden.append(run)
        run[:] = run.findall(f"{W}fldChar")
    return [_place(run) for run in hidden]


def _unbox(body: Element) -> None:
    """A text box's paragraphs go after the one that holds it, and pictures go."""
    for box in reversed(list(body.iter(f"{W}txbxContent"))):
        for holder in list(box.iterancestors(f"{W}p"))[:1]:
            for block in reversed(box):
                holder.addnext(block)
    etree.strip_elements(body, f"{W}drawing", f"{W}pict", f"{W}object", f"{W}commentReference")


def _simplify(body: Element) -> None:
    """Rewrites what mammoth would drop."""
    for line_end in body.iter(f"{W}br", f"{W}cr", f"{W}ptab"):
        line_end.tag = f"{W}br"
        line_end.attrib.clear()
    for skipped in list(body.iter(f"{W}gridBefore")):
        cell = etree.Element(f"{W}tc")
        etree.SubElement(etree.SubElement(cell, f"{W}tcPr"), f"{W}gridSpan", skipped.attrib)
        skipped.getparent().addnext(cell)
    for formula in list(body.iter("{*}oMath")):
        formula.addnext(text_run(" ".join(formula.itertext())))
    etree.strip_tags(body, f"{W}fldSimple", f"{W}customXml", f"{W}dir", f"{W}bdo", "{*}oMathPara")


def _as_table(lines: re.Match[str]) -> str:
    """Lines with as many tabs as the column names above them are a table, whose empty cells would vanish."""
    rows = [line.split("\t") for line in lines[0][3:-4].split("</p><p>")]
    has_names = len(rows[0]) > 2 and all(re.search(r"\w", re.sub("<.*?>", "", name)) for name in rows[0][1:])
    if not has_names or any(len(row) != len(rows[0]) for row in rows) or "<s>" in lines[0]:
        return lines[0]
    return "<table>" + "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows) + "</table>"


def _square_cm(size: Element) -> float:
    return int(size.get("cx", 0)) * int(size.get("cy", 0)) / _EMU_A_CM**2


def _place(element: Element) -> str:
    for paragraph in element.iterancestors(f"{W}p"):
        for near in (paragraph, paragraph.getprevious()):
            if near is not None and (text := " ".join(" ".join(t.text or "" for t in near.iter(f"{W}t")).split())):
                return f'near "{text[:40]}"'
    return "in a paragraph of its own"


def _zipped(package: Package) -> io.BytesIO:
    file = io.BytesIO()
    parts = {"document.xml": package.document, "styles.xml": package.related("styles")}
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in (parts | {"_rels/document.xml.rels": package.relationships}).items():
            if part is not None:
                archive.writestr(f"word/{name}", etree.tostring(part))
    return file
