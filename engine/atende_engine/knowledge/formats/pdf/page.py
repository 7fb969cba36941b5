"""The words that can be seen on a page, and its rules. Places are in points, with the text upright and y downwards."""

import ctypes
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

THIN = 2.5
BAND = 10
"""Drawings are filed by their height on the page, so that a word is tried only against those near it."""
MAX_STAMP_CHARACTERS = 40
"""A page with a large picture, and no more text between its margins than a scanner's stamp, is only that picture."""
_SPACE = re.compile(" ")
_LINE = re.compile(r"[^\s\x02\ufffe]+(?: [^\s\x02\ufffe]+)*[\x02\ufffe]?")
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
# PDFium puts the first two in place of a hyphen at the end of a line.
_CHARACTERS = str.maketrans({"\x02": "-", "\ufffe": "-", "\0": ""})
_UPRIGHT = [(1, 0, 0, -1), (0, 1, 1, 0), (-1, 0, 0, 1), (0, -1, -1, 0)]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


@dataclass(slots=True)
class Phrase:
    text: str
    left: float
    right: float
    base: float
    size: float
    order: int
    """Its place in the order in which the file draws the page."""


@dataclass(slots=True)
class Word(Phrase):
    is_spaced: bool
    """Whether the file has a space before it."""
    is_struck: bool = False
    is_loose: bool = False
    """Whether it is one character, with no space of the file's own before it."""


class _Paint(NamedTuple):
    box: Box
    color: tuple[int, ...] | None
    """None for a picture or a gradient."""
    layer: int
    is_solid: bool


class _Ink(NamedTuple):
    size: float
    base: float
    turn: int | None
    color: tuple[int, ...]
    is_drawn: bool
    layer: int


class PdfPage:
    def __init__(self, page: Any) -> None:
        self.words: list[Word] = []
        self.rules: list[Box] = []
        self.slanted = ""
        """Text that runs in another direction, such as a watermark."""
        self.has_hidden_text = False
        self._paints: list[_Paint] = []
        self._layers: dict[int, int] = {}
        self._inks: dict[int, _Ink] = {}
        self._page, self._curves = page, 0
        textpage = page.get_textpage()
        self._text, count = textpage.raw, textpage.count_chars()
        turns = Counter(self._turn(index)[0] for index in range(0, count, count // 25 + 1))
        self._upright = max(range(4), key=lambda turn: turns[turn])
        self._view = PdfMatrix(*_UPRIGHT[self._upright], 0, 0)
        self._box = Box(*self._view.on_rect(*page.get_bbox()))
        self.top, self.height = self._box.top, self._box.bottom - self._box.top
        objects = (raw.FPDFPage_GetObject(page.raw, n) for n in range(raw.FPDFPage_CountObjects(page.raw)))
        self._draw(objects, self._view, is_opaque=True)
        self._paints_at: dict[float, list[_Paint]] = defaultdict(list)
        self._rules_at: dict[float, list[Box]] = defaultdict(list)
        for paint in self._paints:
            for band in self._bands(paint.box):
                self._paints_at[band].append(paint)
        for rule in self.rules:
            for band in self._bands(rule) if rule.bottom - rule.top < THIN else ():
                self._rules_at[band].append(rule)
        text = textpage.get_text_range()
        if len(text) != count:
            text = "".join(chr(raw.FPDFText_GetUnicode(self._text, index)) for index in range(count))
        self._read(text)

    @property
    def is_picture(self) -> bool:
        pictures = sum(_area(paint.box) for paint in self._paints if paint.color is None) / _area(self._box)
        if not self.words:
            return pictures > 0.02 or self._curves > 200  # Letters may have been turned into outlines.
        return pictures > 0.2 and len(self.body) < MAX_STAMP_CHARACTERS

    @property
    def body(self) -> str:
        """The words between the margins, run together."""
        return "".join(word.text for word in self.words if 0.1 < (word.base - self.top) / self.height < 0.9)

    def _bands(self, box: Box) -> range:
        top, bottom = max(box.top, self._box.top), min(box.bottom, self._box.bottom)
        return range(int(top // BAND) - 1, int(bottom // BAND) + 2)

    def _draw(self, objects: Iterator[Any], view: Any, is_opaque: bool) -> None:
        for item in objects:
            kind, layer = raw.FPDFPageObj_GetType(item), len(self._layers)
            self._layers[ctypes.addressof(item.contents)] = layer
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                continue
            matrix = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(item, matrix)
            own = PdfMatrix.from_raw(matrix).multiply(view)
            # A clip or a blend may let what is below show through.
            is_clipped = raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(item)) > 0
            covers = is_opaque and not is_clipped and not raw.FPDFPageObj_HasTransparency(item)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                inside = (raw.FPDFFormObj_GetObject(item, n) for n in range(raw.FPDFFormObj_CountObjects(item)))
                self._draw(inside, own, covers)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._draw_path(item, own, layer, covers)
            else:
                bounds = Box(*view.on_rect(*_outputs(raw.FPDFPageObj_GetBounds, item, ctypes.c_float, 4)))
                self._paints.append(_Paint(bounds, None, layer, False))

    def _draw_path(self, path: Any, view: Any, layer: int, is_opaque: bool) -> None:
        is_filled, is_stroked = _outputs(raw.FPDFPath_GetDrawMode, path, ctypes.c_int, 2)
        color = _outputs(raw.FPDFPageObj_GetFillColor, path, ctypes.c_uint, 4)
        shapes: list[list[tuple[float, float]]] = []
        for number in range(raw.FPDFPath_CountSegments(path)):
            segment = raw.FPDFPath_GetPathSegment(path, number)
            kind = raw.FPDFPathSegment_GetType(segment)
            self._curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            if kind == raw.FPDF_SEGMENT_MOVETO or not shapes:
                shapes.append([])
            shapes[-1].append(view.on_point(*_outputs(raw.FPDFPathSegment_GetPoint, segment, ctypes.c_float, 2)))
        for points in shapes:
            box, sides = _around(points), [_around(list(ends)) for ends in pairwise(points)]
            if is_stroked:
                self.rules += filter(_is_rule, sides)
            if is_filled and _is_rule(box):
                self.rules.append(box)
            elif is_filled:
                is_solid = is_opaque and len(shapes) == 1 and len(sides) < 6 and all(map(_is_rule, sides))
                self._paints.append(_Paint(box, color, layer, is_solid))

    def _read(self, text: str) -> None:
        for start, end, id in self._runs(text):
            ink = self._ink(start, id)
            letters, is_spaced = text[start:end].translate(_CHARACTERS), text[start - 1 : start] == " "
            word = Word(letters, self._edges(start)[0], self._edges(end - 1)[1], ink.base, ink.size, start, is_spaced)
            x, y = (word.left + word.right) / 2, word.base - 0.3 * word.size
            under = [paint for paint in self._paints_at[y // BAND] if paint.box.holds(x, y)]
            if (
                under
                and under[-1].layer < ink.layer
                and _is_hidden(ink, under)
                and self._is_gradient(under[-1], word, ink)
            ):
                under = [_Paint(under[-1].box, None, under[-1].layer, False)]
            if not self._box.holds(x, y) or _is_hidden(ink, under):
                self.has_hidden_text = True
            elif ink.turn != self._upright:
                self.slanted += " " * bool(self.slanted and text[start - 1].isspace()) + letters
            elif letters:
                word.is_struck = any(_strikes(rule, word) for rule in self._rules_at[y // BAND])
                word.is_loose = len(letters) == 1 and (
                    not is_spaced or raw.FPDFText_IsGenerated(self._text, start - 1) == 1
                )
                self.words.append(word)

    def _is_gradient(self, paint: _Paint, word: Word, ink: _Ink) -> bool:
        """PDFium calls a gradient white, so only a look at the drawn page tells them apart."""
        if paint.color != (255, 255, 255, 255):
            return False
        image = self._image
        places, pixels = image.get_posconv(self._page), image.buffer
        spots = [
            places.to_bitmap(*self._view.on_point(word.left + (word.right - word.left) * n / 20, y))
            for n in range(20)
            for y in (word.base - 0.15 * word.size, word.base - 0.45 * word.size)
        ]
        inked = sum(
            0 <= x < image.width and 0 <= y < image.height and pixels[y * image.stride + x] < 235 for x, y in spots
        )
        # Under transparent letters, it is cut to their shape.
        return bool(inked > (0.2 if ink.color[3] == 0 and not paint.is_solid else 0.8) * len(spots))

    @cached_property
    def _image(self) -> Any:
        return self._page.render(scale=800 / max(self._page.get_size()), grayscale=True)

    def _runs(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Each word, or each part of one that has its own look, with the address of what draws it."""
        for line in _LINE.finditer(text):
            if self._is_plain(text, *line.span()):
                yield *line.span(), self._owner(line.start())
                continue
            for match in _WORD.finditer(text, *line.span()):
                start, end = match.span()
                id = self._owner(start)
                if end - start > 1 and self._owner(end - 1) != id:
                    for index in range(start + 1, end):
                        if (other := self._owner(index)) != id:
                            yield start, index, id
                            start, id = index, other
                yield start, end, id

    def _is_plain(self, text: str, start: int, end: int) -> bool:
        """Whether a line has one look, no gap and nothing drawn on it. It is then read whole, several times faster."""
        if end - start < 40 or (id := self._owner(start)) != self._owner(end - 1):
            return False
        ink, left, right = self._ink(start, id), self._edges(start)[0], self._edges(end - 1)[1]
        band = (ink.base - 0.3 * ink.size) // BAND
        return (
            right - left < 0.53 * ink.size * (end - start)
            and not self._rules_at[band]
            and all(paint.box.left <= left and right <= paint.box.right for paint in self._paints_at[band])
            # PDFium makes up a space where the text jumps.
            and not any(raw.FPDFText_IsGenerated(self._text, gap.start()) for gap in _SPACE.finditer(text, start, end))
        )

    def _owner(self, index: int) -> int:
        item = raw.FPDFText_GetTextObject(self._text, index)
        return ctypes.addressof(item.contents) if item else 0

    def _edges(self, index: int) -> list[float]:
        rect, (a, _, b, _) = raw.FS_RECTF(), _UPRIGHT[self._upright]
        raw.FPDFText_GetLooseCharBox(self._text, index, rect)
        return sorted((a * rect.left + b * rect.bottom, a * rect.right + b * rect.top))

    def _ink(self, index: int, id: int) -> _Ink:
        if id in self._inks:
            return self._inks[id]
        item = raw.FPDFText_GetTextObject(self._text, index)
        turn, scale = self._turn(index)
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._text, index, x, y)
        mode = raw.FPDFTextObj_GetTextRenderMode(item)
        is_outlined = mode in (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
        color = raw.FPDFPageObj_GetStrokeColor if is_outlined else raw.FPDFPageObj_GetFillColor
        self._inks[id] = _Ink(
            size=abs(raw.FPDFText_GetFontSize(self._text, index)) * scale,
            base=self._view.on_point(x.value, y.value)[1],
            turn=turn,
            color=_outputs(color, item, ctypes.c_uint, 4),
            is_drawn=mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE,
            layer=self._layers.get(id, len(self._layers)),
        )
        return self._inks[id]

    def _turn(self, index: int) -> tuple[int | None, float]:
        """A character's quarter turns, if it is not at a slant, and its scale."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._text, index, matrix)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        return round(turns) % 4 if abs(turns - round(turns)) < 0.1 else None, math.hypot(matrix.c, matrix.d)


def _is_hidden(ink: _Ink, paints: list[_Paint]) -> bool:
    if not ink.is_drawn or ink.color[3] == 0:  # OCR lays invisible text on the picture that it read.
        return all(paint.color for paint in paints)
    if 0 < ink.size < 1.5 or any(paint.is_solid and paint.layer > ink.layer for paint in paints):
        return True
    behind = [paint.color for paint in paints if paint.layer < ink.layer]
    # Only the top one shows if it is solid; of other shapes just the bounds are known.
    solid = max((n for n, paint in enumerate(paints[: len(behind)]) if paint.is_solid), default=0)
    return all(color and math.dist(color[:3], ink.color[:3]) < 12 for color in behind[solid:] or [(255, 255, 255)])


def _strikes(rule: Box, word: Word) -> bool:
    height = (word.base - (rule.top + rule.bottom) / 2) / (word.size or 1)
    return (
        0.15 < height < 0.55 and min(rule.right, word.right) - max(rule.left, word.left) > (word.right - word.left) / 2
    )


def _outputs(function: Any, handle: Any, kind: Any, count: int) -> tuple[Any, ...]:
    outputs = [kind() for _ in range(count)]
    function(handle, *outputs)
    return tuple(output.value for output in outputs)


def _around(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _is_rule(box: Box) -> bool:
    return min(box.right - box.left, box.bottom - box.top) < THIN


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
