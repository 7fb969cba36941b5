"""The `atende` command, run as a person runs it."""

import subprocess

from tests.e2e import harness


def atende(*arguments, server=None, token=harness.ADMIN_TOKEN, typed="", **variables):
    reach = {"ATENDE_URL": server.url, "ATENDE_TOKEN": token} if server else {}
    environment = harness.environment(**reach | variables)
    done = subprocess.run(
        [harness.ATENDE, *arguments], env=environment, input=typed, capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr
    return done
