"""A question as a vector: half what the embedder makes of its subject, and half that subject's stems.

The embedder alone finds short questions alike for their form, and knows few names of products.
"""

import asyncio
import re
from collections.abc import Sequence
from hashlib import shake_128

import numpy as np

from atende_engine.core.words import FUNCTION_WORDS, language_of, terms, words
from atende_engine.models.embedder import Embedder, Vectors

STEM_DIMENSIONS = 384

_WAYS_OF_ASKING = """vc vcs posso pode podem dar queria quero gostaria saber fazem faz fazer faco ai aqui tenho ter
    existe possivel consigo vai vao ainda preciso aceita aceitam puedo puede pueden quiero quisiera tienen hacen
    aceptan can could would want know like accept any"""
_IGNORED = {language: known.union(_WAYS_OF_ASKING.split()) for language, known in FUNCTION_WORDS.items()}


async def meanings(embedder: Embedder, gists: Sequence[str]) -> Vectors:
    """One row of unit length for each."""
    subjects, stems = zip(*await asyncio.to_thread(list, map(_analysed, gists)), strict=True)
    return np.hstack([await embedder.embed(subjects), np.array(stems)], dtype=np.float32) * np.float32(0.5**0.5)


def _analysed(gist: str) -> tuple[str, Vectors]:
    language = language_of(words(gist))
    telling = [word for word in re.findall(r"[\w-]+", gist.lower()) if not _IGNORED[language].issuperset(words(word))]
    subject = " ".join(telling) or gist
    total = np.sum([_direction(stem) for stem in set(terms(words(subject) or [subject], language))], axis=0)
    return subject, total / np.linalg.norm(total)


def _direction(stem: int) -> Vectors:
    """Two stems' directions are all but perpendicular, so a cosine of their sums tells how many stems are shared."""
    bits = np.unpackbits(np.frombuffer(shake_128(str(stem).encode()).digest(STEM_DIMENSIONS // 8), np.uint8))
    return bits.astype(np.float32) - np.float32(0.5)
