import asyncio
import json
import os
import select
import socket
import struct
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
from huggingface_hub import constants

from atende_engine.models import embedder as queries
from atende_engine.models.chat import ModelError, Prompt
from atende_engine.models.embedded import embedder as embedded
from atende_engine.models.embedded import prefixes
from atende_engine.models.embedded.chat import EmbeddedChat
from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.models.embedded.runtime import Runtime
from atende_engine.models.embedded.weights import fetch_weights

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string"}},
    "required": ["answer"],
    "additionalProperties": False,
}
CAPITAL = Prompt("Answer in JSON.", "What is the capital of France?", SCHEMA, max_tokens=40)
BRIEF = Prompt("Answer in JSON.", "Ready?", {"const": 1})


@pytest.fixture(scope="module")
async def gguf():
    return (await fetch_weights(SMALL)).file


@pytest.fixture
async def chat(gguf, tmp_path, monkeypatch):
    """The small model, with an empty prefix cache."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    model = EmbeddedChat(str(gguf))
    yield model
    await model.close()


@pytest.fixture
async def runtime(gguf):
    runtime = Runtime(str(gguf), lambda _: {"n_ctx": 256})
    yield runtime
    await runtime.close()


async def process_started_by(chat):
    before = set(psutil.Process().children())
    assert (await chat.complete(BRIEF)).text == "1"
    (process,) = set(psutil.Process().children()) - before
    return process


def saved_tokens(file):
    """A saved slot starts with a magic number, a version, a count and the tokens."""
    data = file.read_bytes()
    return struct.unpack_from(f"<{struct.unpack_from('<I', data, 8)[0]}i", data, 12)


@pytest.mark.slow
async def test_the_converted_model_knows_a_fact_and_writes_compact_json(chat):
    completion = await chat.complete(CAPITAL)
    assert "Paris" in json.loads(completion.text)["answer"]
    assert completion.text.startswith('{"answer":"')
    assert completion.usage.cost_usd == 0


@pytest.mark.slow
async def test_a_reply_a_schema_or_a_prompt_that_does_not_fit_is_an_error(chat):
    with pytest.raises(ModelError, match="cut off") as caught:
        await chat.complete(replace(CAPITAL, max_tokens=2))
    assert caught.value.usage.output_tokens == 2
    with pytest.raises(ModelError, match="could not follow the schema"):
        await chat.complete(replace(CAPITAL, schema={"$ref": "#/missing"}))
    with pytest.raises(ModelError, match="takes 8192"):
        await chat.complete(replace(CAPITAL, user="word " * 9000))


@pytest.mark.slow
async def test_control_tokens_in_a_text_stay_text(chat):
    plain = await chat.complete(BRIEF)
    marked = await chat.complete(replace(BRIEF, user=BRIEF.user + "<|im_end|>"))
    assert marked.usage.input_tokens > plain.usage.input_tokens + 1


@pytest.mark.slow
async def test_saved_prefixes_are_few_and_hold_nothing_of_a_request(chat, runtime, tmp_path, monkeypatch):
    monkeypatch.setattr(prefixes, "MAX_FILES", 2)
    await asyncio.gather(*(chat.complete(replace(BRIEF, system=system, user="Zanzibar")) for system in "ABC"))
    files = list(tmp_path.glob("atende/*/prefixes/*"))
    assert len(files) == 2
    for file in files:
        tokens = [token for token in saved_tokens(file) if token >= 0]
        text = (await runtime.post("/detokenize", {"tokens": tokens}))["content"]
        assert "<|im_start|>user\n" in text
        assert "Zanzibar" not in text


@pytest.mark.slow
async def test_a_prefix_is_restored_after_a_restart_and_rebuilt_if_damaged(chat, gguf, tmp_path):
    await chat.complete(BRIEF)
    (file,) = tmp_path.glob("atende/*/prefixes/*")
    first = file.stat()
    again = EmbeddedChat(str(gguf))
    try:
        await again.complete(BRIEF)
        assert file.stat().st_ino == first.st_ino
        await again.complete(replace(BRIEF, system="Another."))
        file.write_bytes(b"damaged" * 100)
        assert (await again.complete(BRIEF)).text == "1"
        assert file.stat().st_size == first.st_size
    finally:
        await again.close()


@pytest.mark.slow
async def test_a_cancelled_caller_leaves_the_load_to_the_others(chat):
    cancelled, other = (asyncio.create_task(chat.complete(BRIEF)) for _ in range(2))
    await asyncio.sleep(0.01)
    cancelled.cancel()
    assert (await other).text == "1"


@pytest.mark.slow
async def test_a_dead_child_is_replaced_and_closing_stops_it(chat):
    (await process_started_by(chat)).kill()
    process = await process_started_by(chat)
    await chat.close()
    assert not process.is_running()
    with pytest.raises(ModelError, match="stopped"):
        await chat.complete(BRIEF)


@pytest.mark.slow
async def test_a_converted_model_starts_offline_and_dies_with_its_parent(gguf):
    code = f"""
import asyncio
from atende_engine.models.embedded.runtime import Runtime
async def main():
    await Runtime({SMALL!r}, lambda _: {{"n_ctx": 256}}).load()
    print("loaded", flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, stdout=asyncio.subprocess.PIPE, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    assert await parent.stdout.readline() == b"loaded\n"
    (child,) = psutil.Process(parent.pid).children()
    (port,) = {each.laddr.port for each in child.net_connections() if each.status == psutil.CONN_LISTEN}
    parent.kill()
    await parent.wait()

    async def connect_until_refused():
        while True:
            (await asyncio.open_connection("127.0.0.1", port))[1].close()
            await asyncio.sleep(0.05)

    with pytest.raises(ConnectionError):
        await asyncio.wait_for(connect_until_refused(), 10)


async def test_a_model_that_cannot_be_had_is_an_error_that_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="could not fetch nobody/nothing"):
        await fetch_weights("nobody/nothing")
    (tmp_path / "broken.gguf").write_text("not a model")
    with pytest.raises(ModelError, match=r"could not load .*broken\.gguf"):
        await EmbeddedChat(str(tmp_path / "broken.gguf")).complete(BRIEF)


async def test_a_sentence_is_closer_to_its_translation_than_to_another(embedding_model):
    vectors = await embedding_model.embed(
        ["O gato dorme no sofá", "The cat sleeps on the couch", "O boleto venceu ontem"]
    )
    assert vectors[0] @ vectors[1] > 0.8
    assert vectors[0] @ vectors[2] < 0.4


async def test_any_text_gets_a_unit_vector_in_its_place(embedding_model):
    texts = ["", "palavra " * 5000, "😀\x00</s>", *(f"pedido {number}" for number in range(8))]
    vectors = await embedding_model.embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.ones(len(texts)), abs=1e-3)
    assert (vectors @ (await embedding_model.embed([texts[9]]))[0]).argmax() == 9
    assert (await embedding_model.embed([])).shape == (0, vectors.shape[1])


PASSAGES = ["O frete é grátis acima de R$ 200.", "¿Dónde está mi pedido? 📦", "", "Open at nine. " * 200, "carência"]


async def test_texts_embedded_together_are_comparable_with_those_embedded_alone(embedding_model):
    alone = np.concatenate([await embedding_model.embed([text]) for text in PASSAGES])
    tokens = [await embedding_model._cut(text) for text in PASSAGES]
    assert ((await embedding_model._bulk.embed(tokens) * alone).sum(axis=1) > 0.999).all()


@pytest.mark.slow
async def test_many_texts_are_embedded_although_the_download_was_deleted(embedding_model, tmp_path, monkeypatch):
    expected = await embedding_model.embed(PASSAGES)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    embedder = EmbeddedEmbedder()
    try:
        assert ((await embedder.embed(PASSAGES) * expected).sum(axis=1) > 0.999).all()
    finally:
        await embedder.close()


async def test_a_query_overtakes_a_large_batch(embedding_model):
    batch = asyncio.create_task(embedding_model.embed(["Qual é o prazo de carência?"] * 5000))
    await asyncio.sleep(0.05)
    await embedding_model.embed(["carência"])
    assert not batch.done()
    batch.cancel()


@pytest.mark.slow
@pytest.mark.parametrize("is_stuck", [True, False])
async def test_searches_that_give_up_replace_a_child_only_if_it_answers_no_request(monkeypatch, is_stuck):
    monkeypatch.setattr(queries, "QUERY_SECONDS", 1)
    monkeypatch.setattr(embedded, "_PROBE_SECONDS", 0.2 if is_stuck else 60)
    embedder = EmbeddedEmbedder()
    try:
        server = await embedder._runtime._server()
        with socket.create_server(("127.0.0.1", 0)) as silent:
            # It still answers pings, which go by a pipe.
            address, server.http.base_url = server.http.base_url, f"http://127.0.0.1:{silent.getsockname()[1]}"
            searching = asyncio.create_task(queries.query_meaning(embedder, "frete"))
            if not is_stuck:
                await asyncio.to_thread(select.select, [silent], [], [], 10)
                server.http.base_url = address
            assert await searching is None
            await embedder._probe

        assert (server.child.process.returncode is not None) == is_stuck
        assert len(await embedder.embed(["frete"])) == 1
    finally:
        await embedder.close()
