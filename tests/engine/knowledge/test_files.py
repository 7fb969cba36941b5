import pytest

from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.knowledge.documents import FileReader
from atende_engine.knowledge.formats.docx.package import MAX_MARKUP_BYTES
from atende_engine.knowledge.formats.reading import MAX_CHARACTERS
from atende_engine.uploads import child
from atende_engine.uploads.child import MAX_FILE_BYTES
from tests.engine.knowledge.samples import at, docx, paragraph, pdf

SENTENCE = "João não paga a carência de “urgência”."


ENCRYPTION = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"
PAGE = f"<title>x</title><style>p{{}}</style><script>y()</script><h1>Regras</h1><p>{SENTENCE}"

READABLE = {
    "windows.TXT": (f"{SENTENCE}\r\nFim".encode("cp1252"), f"{SENTENCE}\nFim"),
    "notepad.txt": (SENTENCE.encode("utf-16"), SENTENCE),
    "marked.md": (f"# Regras\n{SENTENCE}".encode("utf-8-sig"), f"# Regras\n{SENTENCE}"),
    "page.html": (PAGE.encode(), f"# Regras\n\n{SENTENCE}"),
    "unclosed.htm": (b"<p>a" * 2000, "\n\n".join("a" * 2000)),
    "word.Docx": (docx(paragraph("Regras", style="Heading1") + paragraph(SENTENCE)), f"# Regras\n\n{SENTENCE}"),
    "print.PDF": (pdf(at(50, 700, SENTENCE)), SENTENCE),
}
REFUSED = {
    "sheet.xlsx": (b"PK", Invalid, "filename: must end in"),
    "image.txt": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x81\x8d", Invalid, "not text"),
    "broken.pdf": (b"%PDF-1.4 nothing", Invalid, "damaged"),
    "broken.docx": (b"PK\x03\x04 nothing", Invalid, "damaged"),
    "scan.pdf": (pdf(""), Invalid, "no text"),
    "locked.pdf": (pdf(at(50, 700, SENTENCE), trailer=ENCRYPTION), Invalid, "save a copy without it"),
    "deep.html": (b"a" + b"<div>" * 5000 + b"b", Invalid, "nested too deeply"),
    "bomb.docx": (docx(" " * MAX_MARKUP_BYTES), TooLarge, "unpacks to more than 32 MiB"),
    "spans.html": (b"<table>" + b"<tr><td colspan=999 rowspan=0>a<td>b" * 999, TooLarge, "2,000,000 characters"),
    "long.txt": (b"ab " * MAX_CHARACTERS, TooLarge, "2,000,000 characters"),
    "huge.pdf": (bytes(MAX_FILE_BYTES + 1), TooLarge, "25 MiB"),
}


@pytest.mark.parametrize("filename", READABLE)
async def test_a_file_gives_its_text(filename):
    content, text = READABLE[filename]
    assert await FileReader().read(filename, content) == (text, [])


@pytest.mark.parametrize("filename", REFUSED)
async def test_a_bad_file_is_refused_with_its_cause(filename):
    content, error, cause = REFUSED[filename]
    with pytest.raises(error, match=cause):
        await FileReader().read(filename, content)


async def test_a_file_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(child, "MAX_SECONDS", 0.001)
    with pytest.raises(TooLarge, match="to read; split it"):
        await FileReader().read("slow.pdf", pdf(at(50, 700, SENTENCE)))
