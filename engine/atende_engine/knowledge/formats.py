"""The text of a file, by its format. As a program: the file on standard input, and a JSON answer on standard output."""

import io
import json
import re
import resource
import sys
import zipfile
from collections.abc import Callable

from atende_engine.errors import AtendeError, Invalid, TooLarge

MAX_CHARACTERS = 2_000_000
MAX_MARKUP_BYTES = 32 * 2**20
MAX_MEMORY_BYTES = 2**30
MAX_SECONDS = 60


def within_limit(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"the document has more than {MAX_CHARACTERS:,} characters of text; split it")


def _plain(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Left to choose among all encodings, it turns João into Joăo. Odd text is still text, so nothing is too messy.
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise Invalid("the file has a NUL byte, or is not text in UTF-8, UTF-16 or Windows-1252")
    return str(decoded)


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
    return _markdown(_plain(content))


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
    ".txt": _plain,
    ".md": _plain,
    ".markdown": _plain,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
    ".docx": _docx,
}


def _text(extension: str, content: bytes) -> str:
    try:
        text = READERS[extension](content)
    except AtendeError:
        raise
    except RecursionError:
        raise Invalid("the file is nested too deeply") from None
    except MemoryError:
        raise TooLarge("the file takes too much memory to read; split it") from None
    except Exception:  # Parsers raise whatever a broken file leads them to.
        raise Invalid(f"the file is damaged, protected by a password, or not really {extension}") from None
    within_limit(len(text))
    if not text.strip():
        raise Invalid("the file has no text; if it is a scan, run it through OCR first")
    return re.sub(r"\r\n?", "\n", text).strip()


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))  # Ends it even if the server has died.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        answer = {"text": _text(sys.argv[1], sys.stdin.buffer.read())}
    except AtendeError as error:
        answer = {"code": error.code, "message": error.message}
    print(json.dumps(answer))


if __name__ == "__main__":
    _main()
