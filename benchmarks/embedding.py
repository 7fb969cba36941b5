"""The processor time of embedding documents: `python -m benchmarks.embedding [CHUNKS]`, on this project's manual."""

import argparse
import asyncio
from itertools import islice
from pathlib import Path

import psutil

from atende_engine.knowledge.chunking import chunks, windows
from atende_engine.knowledge.indexing import CHUNKS_A_JOB
from atende_engine.models.embedded.embedder import EmbeddedEmbedder

_FEW = 3
"""Up to this many texts in a call go to llama.cpp."""


def cpu_seconds() -> float:
    me = psutil.Process()
    return float(sum(sum(each.cpu_times()[:2]) for each in (me, *me.children())))


async def measure(count: int) -> None:
    pages = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
    texts = list(islice((chunk for page in pages for chunk in chunks(page.read_text(encoding="utf-8"))), count))
    jobs = [
        [window for text in texts[at : at + CHUNKS_A_JOB] for window in windows(text)]
        for at in range(0, len(texts), CHUNKS_A_JOB)
    ]
    few = [job[at : at + _FEW] for job in jobs for at in range(0, len(job), _FEW)]
    print(f"{len(texts)} chunks of {sum(map(len, texts)) // len(texts)} characters")
    embedder = EmbeddedEmbedder()
    try:
        await embedder.embed(jobs[0])
        for name, calls in {"llama.cpp alone": few, "as a document is embedded": jobs}.items():
            began = cpu_seconds()
            for call in calls:
                await embedder.embed(call)
            print(f"{name:<28}{(cpu_seconds() - began) / len(texts):.3f} s of CPU a chunk")
    finally:
        await embedder.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chunks", type=int, nargs="?", default=160)
    asyncio.run(measure(parser.parse_args().chunks))
