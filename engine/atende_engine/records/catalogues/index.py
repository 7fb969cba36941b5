"""One audience's sight of one catalogue, indexed in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from atende_engine.knowledge.ranking import Corpus, pack_terms
from atende_engine.knowledge.words import codes, content_words, terms, words
from atende_engine.records.catalogues.meaning import Description
from atende_engine.records.record import Record
from atende_engine.records.visible import VisibleCollection
from atende_engine.storage.database import Row


@dataclass(frozen=True)
class CatalogueIndex:
    """Its words come from the fields that the audience may read, and are never stored."""

    visible: VisibleCollection
    language: str
    corpus: Corpus = field(default_factory=lambda: Corpus([]))
    vocabulary: Sequence[str] = ()
    """Sorted. It may still have words that the corpus no longer has."""
    last_change: tuple[int, str] = (0, "")

    @property
    def size(self) -> int:
        return self.corpus.size + 64 * len(self.vocabulary)

    def after(self, changes: Sequence[Row]) -> "CatalogueIndex":
        latest = {change["record_id"]: change for change in changes}
        stems: dict[str, int] = {}
        rows = [self._row(change, stems) for change in latest.values() if change["body"]]
        new = set(filter(str.isalpha, stems)).difference(self.vocabulary)
        return replace(
            self,
            corpus=self.corpus.changed(latest, rows),
            vocabulary=sorted([*self.vocabulary, *new]),
            last_change=(changes[-1]["number"], changes[-1]["record_id"]),
        )

    def _row(self, change: Row, stems: dict[str, int]) -> Row:
        record = Record.model_validate_json(change["body"])
        text = " ".join(str(value) for value in self.visible.shown([record])[0].data.values())
        said = content_words(words(text), self.language) + codes(text)
        if new := [word for word in said if word not in stems]:
            stems.update(zip(new, terms(new, self.language), strict=True))
        # Vectors of an older text, or of a field that has since been closed, must find nothing.
        is_current = change["digest"] and change["digest"] == Description.of(self.visible.collection, record).digest
        return {
            "id": record.id,
            "language": self.language,
            "terms": pack_terms([stems[word] for word in said]),
            "vectors": change["vectors"] if is_current else None,
        }
