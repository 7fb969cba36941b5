"""A model's Markdown as WhatsApp's formatting. Only the marks are rewritten, so plain text comes out as it went in."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise, repeat

from markdown_it import MarkdownIt
from markdown_it.token import Token


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # A person reads it, so it is not percent-encoded.


# With no rule for escapes, entities, HTML, indented code or underlined headings, all of those stay text.
_BLOCKS = MarkdownIt("zero").enable(["blockquote", "fence", "heading", "hr", "list"]).disable("inline")
_INLINE = _Parser("zero").enable(["backticks", "emphasis", "image", "link", "strikethrough"])
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_RULE = re.compile(":?-+:?")
_LONGEST_LABEL = 40


def for_whatsapp(markdown: str) -> str:
    lines = _LINE.findall(markdown)
    tokens = _BLOCKS.parse(markdown)
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        match token.type:
            case "list_item_open" if token.markup == "*":  # A "+" stays, since it may be a sum's.
                lines[start] = lines[start].replace("*", "-", 1)
            case "paragraph_open":
                _replace(lines, start, end, _tables_as_lines(_inline("".join(lines[start:end]).rstrip("\r\n"))))
            case "heading_open" if title := _inline(tokens[at + 1].content, is_bold=True):
                _replace(lines, start, end, f"{lines[start].partition('#')[0]}*{title}*")
            case "fence":
                # WhatsApp would show the language's name as the code's first line.
                _replace(lines, start, start + 1, lines[start].partition(token.markup)[0] + "```")
                if end - start > 1 and lines[end - 1].strip("> \t\r\n").startswith(token.markup):
                    _replace(lines, end - 1, end, lines[end - 1].partition(token.markup)[0] + "```")
    return "".join(lines)


def _replace(lines: list[str], start: int, end: int, text: str) -> None:
    """The other lines keep their numbers, and the last of these its line break."""
    last = lines[end - 1]
    lines[start:end] = [text + last[len(last.rstrip("\r\n")) :], *[""] * (end - start - 1)]


def _tables_as_lines(paragraph: str) -> str:
    """The parser's own tables drop a row's further cells, and pad a short row, which a wide table makes very slow."""
    lines: list[str] = []
    headings: list[str] | None = None
    for line, following in pairwise([*paragraph.split("\n"), ""]):
        if "|" not in line:
            headings = None
            lines.append(line)
        elif "|" in following and all(map(_RULE.fullmatch, _cells(following))) and headings is None:
            headings = _cells(line)
            if max(map(len, headings)) > _LONGEST_LABEL:  # Too long to repeat on every row.
                lines.append(_row(headings, []))
                headings = []
        elif headings is None:
            lines.append(line)
        elif not all(map(_RULE.fullmatch, cells := _cells(line))):
            lines.append(_row(cells, headings))
    return "\n".join(lines) or paragraph


def _cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().lstrip("> ").removeprefix("|").removesuffix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _row(cells: Sequence[str], headings: Sequence[str]) -> str:
    labelled = zip(chain(headings, repeat("")), cells, strict=False)
    return "- " + "; ".join(f"{heading}: {cell}" if heading else cell for heading, cell in labelled if cell)


def _inline(text: str, *, is_bold: bool = False) -> str:
    tokens = [each for each in _INLINE.inline.parse(text, _INLINE, {}, []) if each.content or each.type != "text"]
    pieces = [_piece(token) for token in tokens]
    pairs, opened = {}, []
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(at)
        elif token.nesting < 0:
            pairs[opened.pop()] = at
    bold = {at for at in pairs if tokens[at].type == "strong_open" and _is_meant(pieces, at, pairs[at])}
    bold_until = len(tokens) if is_bold else -1
    star = None  # The latest single star, which turns out to be italics if it holds bold.
    for at, close in sorted(pairs.items()):
        token = tokens[at]
        if at in bold:
            pieces[at] = pieces[close] = "" if at < bold_until else "*"
            bold_until = max(bold_until, close)
            if star is not None and at < pairs[star]:
                pieces[star] = pieces[pairs[star]] = "_"
        elif token.markup == "*":
            star = at
            pieces[at] = pieces[close] = "_" if at < bold_until else "*"
        elif token.type == "s_open":
            pieces[at] = pieces[close] = "~"
        elif token.type == "link_open":
            label = "".join(each.content for each in tokens[at:close])
            url = str(token.attrs["href"])
            pieces[close] = _address(label, url)
    return "".join(pieces)


def _piece(token: Token) -> str:
    if token.type == "code_inline":
        mark = token.markup if "`" in token.content or len(token.markup) == 3 else "`"
        return mark + token.content + mark
    if token.type == "image":
        return token.content + _address(token.content, str(token.attrs["src"]))
    return token.content or token.markup


def _address(label: str, url: str) -> str:
    """What follows a link's label."""
    url = re.sub("^(?:mailto|tel):", "", url)
    return "" if url in ("", label) else f" ({url})" if label else url


def _is_meant(pieces: Sequence[str], at: int, close: int) -> bool:
    """Markdown also finds bold in `2**3**4`, in a masked `***.456.789-**`, and in an address's `/__a__/`."""
    outer = at - (at > 0 and pieces[at - 1] in ("*", "_"))
    before = "".join(pieces[max(outer - 2, 0) : outer])[-2:]
    if pieces[at] == "__":
        after = "".join(pieces[close + 1 : close + 2])
        return before[-1:].strip() in ("", "(") and not re.match(r"\.\w|[@/(]", after)
    inside = pieces[at + 1]
    return not (re.search(r"(?:[^\W_]|\*[-.]?|\d-)\Z", before) or re.match(r"[.@)]|\*\*|[-/]\Z", inside))
