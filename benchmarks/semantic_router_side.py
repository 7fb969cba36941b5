"""semantic-router with its defaults, on vectors that it is given: a job on standard input, the answers on output."""

import json
import sys

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder


class GivenVectors(DenseEncoder):  # type: ignore[misc]
    vectors: dict[str, list[float]]

    def __call__(self, docs: list[str]) -> list[list[float]]:
        return [self.vectors[text] for text in docs]

    async def acall(self, docs: list[str]) -> list[list[float]]:
        return self(docs)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    routes = [Route(name=name, utterances=texts) for name, texts in job["routes"].items()]
    router = IndexedRouter(GivenVectors(name="given", vectors=job["vectors"]), routes)
    json.dump([(choice.name, choice.confidence) for choice in map(router, job["texts"])], sys.stdout)
