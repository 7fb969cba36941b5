import io
import zipfile

import pytest

from atende_engine.errors import Invalid, TooLarge
from atende_engine.knowledge import formats
from atende_engine.knowledge.files import FileReader
from atende_engine.uploads import child
from atende_engine.uploads.child import MAX_FILE_BYTES

SENTENCE = "João não paga a carência de “urgência”."


def docx(body):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return file.getvalue()


def paragraph(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def pdf(text, trailer=""):
    drawing = f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET"
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>> endobj
4 0 obj <</Length {len(drawing)}>> stream\n{drawing}\nendstream endobj
5 0 obj <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>> endobj
trailer <</Root 1 0 R{trailer}>>""".encode("cp1252")


ENCRYPTION = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"
PAGE = f"<title>x</title><style>p{{}}</style><script>y()</script><h1>Regras</h1><p>{SENTENCE}<p hidden>z"

READABLE = {
    "windows.TXT": (f"{SENTENCE}\r\nFim".encode("cp1252"), f"{SENTENCE}\nFim"),
    "notepad.txt": (SENTENCE.encode("utf-16"), SENTENCE),
    "marked.md": (f"# Regras\n{SENTENCE}".encode("utf-8-sig"), f"# Regras\n{SENTENCE}"),
    "page.html": (PAGE.encode(), f"# Regras\n\n{SENTENCE}"),
    "unclosed.htm": (b"<p>a" * 2000, "\n\n".join("a" * 2000)),
    "word.Docx": (docx(paragraph("Regras", "Heading1") + paragraph(SENTENCE)), f"# Regras\n\n{SENTENCE}"),
    "print.PDF": (pdf(SENTENCE), SENTENCE),
}
REFUSED = {
    "sheet.xlsx": (b"PK", Invalid, "filename: must end in"),
    "image.txt": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x81\x8d", Invalid, "not text"),
    "broken.pdf": (b"%PDF-1.4 nothing", Invalid, "damaged"),
    "broken.docx": (b"PK\x03\x04 nothing", Invalid, "damaged"),
    "scan.pdf": (pdf(""), Invalid, "no text"),
    "locked.pdf": (pdf(SENTENCE, ENCRYPTION), Invalid, "save a copy without it"),
    "deep.html": (b"a" + b"<div>" * 5000 + b"b", Invalid, "nested too deeply"),
    "bomb.docx": (docx(" " * formats.MAX_MARKUP_BYTES), TooLarge, "unpacks to more than 32 MiB"),
    "long.txt": (b"ab " * formats.MAX_CHARACTERS, TooLarge, "2,000,000 characters"),
    "huge.pdf": (bytes(MAX_FILE_BYTES + 1), TooLarge, "25 MiB"),
}


@pytest.mark.parametrize("filename", READABLE)
async def test_a_file_gives_its_text(filename):
    content, text = READABLE[filename]
    assert await FileReader().text(filename, content) == text


@pytest.mark.parametrize("filename", REFUSED)
async def test_a_bad_file_is_refused_with_its_cause(filename):
    content, error, cause = REFUSED[filename]
    with pytest.raises(error, match=cause):
        await FileReader().text(filename, content)


async def test_a_file_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(child, "MAX_SECONDS", 0.001)
    with pytest.raises(TooLarge, match="to read; split it"):
        await FileReader().text("slow.pdf", pdf(SENTENCE))
