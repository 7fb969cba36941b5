"""Gathers a page's words into lines, and each line into the phrases that wide gaps part."""

from dataclasses import replace
from itertools import groupby, pairwise

from atende_engine.knowledge.formats.pdf.page import Phrase, Word
from atende_engine.knowledge.formats.typography import lowered, raised

WIDE_GAP = 0.75
"""In font sizes. A space is about 0.3."""


Line = list[Phrase]


def phrases(words: list[Word]) -> list[Line]:
    lines: list[list[Word]] = []
    for run in sorted(_runs(words), key=lambda run: run[0].base):
        first = lines[-1][0] if lines else None
        if first and run[0].base - first.base < 0.4 * min(first.size, run[0].size):
            lines[-1] += run
        else:
            lines.append(run)
    return [_unstretched(_line(_unspaced(sorted(line, key=lambda word: word.left)))) for line in lines]


def _runs(words: list[Word]) -> list[list[Word]]:
    """Words on one baseline, with those raised or lowered beside them brought onto it."""
    runs = [list(run) for _, run in groupby(words, key=lambda word: (round(word.base, 1), round(word.size, 1)))]
    for number, run in enumerate(runs):
        if len(run) > 3 or len(run[0].text) > 20:
            continue
        before = [(runs[number - 1][-1], run[0].left - runs[number - 1][-1].right)] if number else []
        after = [(other[0], other[0].left - run[-1].right) for other in runs[number + 1 : number + 2]]
        for beside, gap in before + after:
            lift = (beside.base - run[0].base) / (beside.size or 1)
            is_smaller = run[0].size < 0.9 * beside.size
            is_glued = before and beside is before[0][0] and gap < 0.1 * beside.size and run[0].size <= beside.size
            if (
                -0.3 < gap / (beside.size or 1) < 0.5
                and -0.6 < lift < 0.8
                and (is_smaller or (is_glued and lift > 0.2))
            ):
                for word in run:
                    is_cents = lift > -0.08 and word.text.isdecimal() and beside.text[-1:].isdigit()
                    word.text = raised(word.text) if lift > 0.15 or is_cents else word.text
                    word.text = lowered(word.text) if lift < -0.08 else word.text
                    word.base, word.size = beside.base, beside.size
                    word.is_spaced &= abs(gap) > 0.15 * beside.size
                break
    return runs


def _unspaced(words: list[Word]) -> list[Word]:
    """Joins the letters of a word that is set with room between them, as headings and coupons are."""
    groups = [words[:1]]
    for one, other in pairwise(words):
        if len(one.text) == 1 and other.is_loose and 0.1 < (other.left - one.right) / (one.size or 1) < 0.45:
            groups[-1].append(other)
        else:
            groups.append([other])
    result = []
    for group in groups:
        text = "".join(word.text for word in group)
        is_word = len(group) > 3 and text.isalnum() and not text.isdecimal()
        result += [replace(group[0], text=text, right=group[-1].right)] if is_word else group
    return result


def _line(words: list[Word]) -> Line:
    line: Line = []
    last = None
    for word in words:
        gap = (word.left - last.right) / (min(word.size, last.size) or 1) if last else 0
        text = f"~~{word.text}~~" if word.is_struck else word.text
        # A bullet, a clause's number or a currency's sign belongs to what follows, however far.
        if last is None or (gap > WIDE_GAP and not _is_lead(line[-1].text, len(line) == 1, gap)):
            line.append(Phrase(text, word.left, word.right, word.base, word.size, word.order))
        else:
            space = " " if gap > 0.15 or gap < -0.5 or (word.is_spaced and gap > 0.02) else ""
            is_one_stroke = word.is_struck and last.is_struck
            line[-1].text = line[-1].text[:-2] + space + text[2:] if is_one_stroke else line[-1].text + space + text
            line[-1].right = max(line[-1].right, word.right)
        last = word
    return line


def _unstretched(line: Line) -> Line:
    """Joins words whose gaps are only spaces, stretched to justify the line."""
    groups = [line[:1]]
    for one, other in pairwise(line):
        if other.left - one.right < 2 * one.size and 0 <= other.order - one.order - len(one.text) <= 2:
            groups[-1].append(other)
        else:
            groups.append([other])
    result = []
    for group in groups:
        gaps = [other.left - one.right for one, other in pairwise(group)]
        lower_case = {phrase.text for phrase in group if phrase.text[0].islower()}
        if len(group) > 2 and max(gaps) - min(gaps) < 1.5 and len(lower_case) >= len(group) / 2:
            result.append(replace(group[0], text=" ".join(phrase.text for phrase in group), right=group[-1].right))
        else:
            result += group
    return result


def _is_lead(text: str, is_first: bool, gap: float) -> bool:
    is_marker = (len(text) == 1 and not text.isalnum()) or (len(text) < 9 and text[-1:] in ".)" and " " not in text)
    return text in ("R$", "US$", "$") or (is_first and is_marker and gap < 3)
