"""Builds small DOCX and PDF files."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{OFFICE}" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
PICTURE = "q 550 0 0 700 20 60 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def docx(body, **parts):
    """Each part's name is its file's, its kind's and its id."""
    file = io.BytesIO()
    links = "".join(f'<Relationship Id="{name}" Type="{OFFICE}/{name}" Target="{name}.xml"/>' for name in parts)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, markup in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{markup}</w:{name}>")
        namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
        archive.writestr("word/_rels/document.xml.rels", f'<Relationships xmlns="{namespace}">{links}</Relationships>')
    return file.getvalue()


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style="Normal", properties=""):
    inside = "".join(part if part.startswith("<") else run(part) for part in runs)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{inside}</w:p>'


def at(x, y, text, size=12):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET "


def pdf(*pages, trailer="", entries="", objects=""):
    font = "/Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>"
    numbers = range(10, 10 + 2 * len(pages), 2)
    kids = " ".join(f"{n} 0 R" for n in numbers)
    for n, drawing in zip(numbers, pages, strict=True):
        objects += f"""
{n} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {n + 1} 0 R/Resources<<{font}>>{entries}>> endobj
{n + 1} 0 obj <</Length {len(drawing)}>> stream\n{drawing}\nendstream endobj"""
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[{kids}]/Count {len(pages)}>> endobj
{objects}
trailer <</Root 1 0 R{trailer}>>""".encode("cp1252")
