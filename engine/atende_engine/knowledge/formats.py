"""The text of a file, by its format. It runs as a child process."""

import io
import re
import zipfile
from collections.abc import Callable

from atende_engine.errors import Invalid, TooLarge
from atende_engine.uploads.child import answer_parent
from atende_engine.uploads.decoding import decoded

MAX_CHARACTERS = 2_000_000
MAX_MARKUP_BYTES = 32 * 2**20


def within_limit(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"the document has more than {MAX_CHARACTERS:,} characters of text; split it")


def _markdown(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "lxml")
    for unseen in page.select("title, script, style, template, svg, [hidden]"):
        unseen.extract()
    converter = MarkdownConverter(
        heading_style="atx", strip=["img"], table_infer_header=True, escape_asterisks=False, escape_underscores=False
    )
    return converter.convert_soup(page)


def _html(content: bytes) -> str:
    return _markdown(decoded(content))


def _docx(content: bytes) -> str:
    import mammoth

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename) > MAX_MARKUP_BYTES:
            raise TooLarge(f"the file unpacks to more than {MAX_MARKUP_BYTES // 2**20} MiB besides its images")
    return _markdown(mammoth.convert_to_html(io.BytesIO(content), convert_image=lambda image: []).value)


def _pdf(content: bytes) -> str:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Invalid("the file is protected by a password; save a copy without it") from None
        raise
    pages, characters = [], 0
    for page in pdf:
        # PDFium marks a hyphen at the end of a line, and has already joined the lines.
        pages.append(re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_bounded()))
        page.close()
        within_limit(characters := characters + len(pages[-1]))
    return "\n\n".join(pages)


READERS: dict[str, Callable[[bytes], str]] = {
    ".txt": decoded,
    ".md": decoded,
    ".markdown": decoded,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
    ".docx": _docx,
}


def _text(extension: str, content: bytes, options: str) -> str:
    text = READERS[extension](content)
    within_limit(len(text))
    if not text.strip():
        raise Invalid("the file has no text; if it is a scan, run it through OCR first")
    return re.sub(r"\r\n?", "\n", text).strip()


if __name__ == "__main__":
    answer_parent(_text)
