"""PDF, which holds only marks at places: its lines, columns and tables are worked out from where the words are."""

import re

import pypdfium2

from atende_engine.core.errors import Invalid
from atende_engine.knowledge.formats.pdf.hyphens import unwrapped
from atende_engine.knowledge.formats.pdf.layout import Block, PageTable, blocks
from atende_engine.knowledge.formats.pdf.lines import Line, phrases
from atende_engine.knowledge.formats.pdf.page import PdfPage
from atende_engine.knowledge.formats.pdf.ruled import ruled_tables
from atende_engine.knowledge.formats.reading import Reading, is_flyer, left_out, within_limit
from atende_engine.knowledge.formats.typography import tidy

MARGIN = 0.08
"""The share of a page's height, at each end, where headers and footers are looked for."""
_PAGE_NUMBER = re.compile(r"(?i)(?:p[aá]g(?:ina|e|\.)? ?\d+|\d+(?= (?:de|of) |$))(?: ?(?:de|of|/) ?\d+)?")


def read(content: bytes) -> Reading:
    found: list[Block] = []
    pictures, hidden, margins = [], [], set[str]()
    characters = pages_with_text = 0
    pdf = _opened(content)
    for number in range(1, len(pdf) + 1):
        source = _with_annotations(pdf, number - 1)
        page = PdfPage(source)
        source.close()
        within_limit(characters := characters + sum(len(word.text) + 1 for word in page.words))
        if page.has_hidden_text:
            hidden.append(f"page {number}")
        if page.is_picture:
            pictures.append(f"page {number}")
        if not page.is_picture or (len(pdf) == 1 and is_flyer(page.body)):
            pages_with_text += bool(page.words)
        tables, words = ruled_tables(page.words, page.rules)
        lines = [line for line in phrases(words) if not _is_running(line, number, page, margins)]
        _add(found, [*blocks(lines, tables), *filter(None, [page.slanted])])
    if pictures and not pages_with_text:
        raise Invalid("the file is a scan: its pages are pictures with no text of their own; run it through OCR first")
    if len(pictures) > pages_with_text and characters < 500 * len(pictures):
        raise Invalid(f"the file is mostly a scan: {len(pictures)} of its pages are pictures; run it through OCR first")
    text = tidy(unwrapped("\n\n".join(map(str, found))))
    warnings = left_out("Pictures with no text to read were", pictures) + left_out("Hidden text was", hidden)
    return Reading(text, warnings)


def _opened(content: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Invalid("the file is protected by a password; save a copy without it") from None
        raise


def _with_annotations(pdf: pypdfium2.PdfDocument, index: int) -> pypdfium2.PdfPage:
    """The page, with filled fields, typed text and strokes as part of it. A comment's own text is not drawn."""
    page = pdf[index]
    if pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY) != pypdfium2.raw.FLATTEN_SUCCESS:
        return page
    page.close()
    return pdf[index]


def _is_running(line: Line, number: int, page: PdfPage, seen: set[str]) -> bool:
    """Whether it is the page's number, or a header or footer that an earlier page had."""
    if page.top + MARGIN * page.height < line[0].base < page.top + (1 - MARGIN) * page.height:
        return False
    text = " ".join(phrase.text for phrase in line)
    if _PAGE_NUMBER.fullmatch(text) and re.findall(r"\d+", text)[0] == str(number):
        return True
    key = f"{line[0].base:.0f} " + re.sub(r"(?i)(p[aá]g(?:ina|e|\.)? ?)\d+", r"\1", text)
    if key in seen and len(line) < 3:  # More parts than that are a table's column names.
        return True
    seen.add(key)
    return False


def _add(found: list[Block], page: list[Block]) -> None:
    """A table that goes on from the page before is joined to it, past a short footer or header."""
    ends = [block for block in found[-3:] if isinstance(block, PageTable) or len(block) > 120][-1:]
    starts = [block for block in page[:2] if isinstance(block, PageTable) or len(block) > 120][:1]
    for end, start in zip(ends, starts, strict=False):
        if isinstance(end, PageTable) and isinstance(start, PageTable) and end.take(start, is_next=start is page[0]):
            page.remove(start)
    found += page
