"""The child process that serves one GGUF file on loopback."""

from typing import Any

from atende_engine.core.types import Json
from atende_engine.models.embedded.child import model_threads, obey


def serve(order: Json) -> Any:
    # Imported here so that a missing system library reaches the parent as the cause.
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = order["path"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = model_threads()
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [order["key"]]
    params.ui = params.endpoint_slots = params.fit_params = False
    params.cache_ram_mib = 0
    for name, value in order["params"].items():
        setattr(params, name, value)
    if not params.embedding:
        # Plans and answers mostly copy their prompt, and checking five guessed tokens costs less than writing two.
        params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 3, 5
    return xllamacpp.Server(params)


if __name__ == "__main__":
    obey(serve, lambda server: server.listening_address, lambda *_: "alive")
