import json
import subprocess
import sys

from tests.e2e.harness import environment

NOISY = """
import asyncio, logging, sys, threading, warnings
import stamina
from atende_engine.telemetry.work import open_telemetry
from atende_server.logs import log_to_stderr

def fail(text):
    raise ValueError(text)

async def main():
    async with open_telemetry({}) as telemetry:
        with telemetry.watch("run", "local"):
            asyncio.get_running_loop().call_soon(fail, "canary")
            await asyncio.sleep(0)

log_to_stderr("debug")
logging.getLogger("httpx2").warning("GET /?key=canary")
warnings.warn("canary")
thread = threading.Thread(target=fail, args=["canary"])
thread.start()
thread.join()
try:
    stamina.retry(on=ValueError, attempts=2, wait_max=0)(fail)("canary")
except ValueError:
    asyncio.run(main())
assert "opentelemetry" not in sys.modules
"""


def test_libraries_are_logged_without_their_words_and_tracing_is_not_loaded_unasked():
    done = subprocess.run([sys.executable, "-c", NOISY], capture_output=True, text=True, env=environment())
    assert done.returncode == 0, done.stderr
    assert "canary" not in done.stderr + done.stdout
    events = [json.loads(line)["event"] for line in done.stderr.splitlines()]
    assert events == ["library", "library", "uncaught", "retry", "library", "run"]
