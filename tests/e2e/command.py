"""The `atende` command, run as a person runs it."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from atende_server.cli import app
from tests.e2e import harness

OF_THE_CHECKOUT = harness.ATENDE
SECONDS = 600
STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}

# Imports take most of a short command's time, so one that calls a server is forked from a process that has done them.
forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload([__name__, "atende_server.cli.apply.applying", "atende_server.cli.failures"])


def atende(*arguments, server=None, token=harness.ADMIN_TOKEN, typed="", **variables):
    reach = {"ATENDE_URL": server.url, "ATENDE_TOKEN": token} if server else {}
    command, environment = [harness.ATENDE, *arguments], harness.environment(**reach | variables)
    if server and harness.ATENDE == OF_THE_CHECKOUT:
        done = _forked([str(word) for word in command], environment, typed)
    else:
        done = subprocess.run(command, env=environment, input=typed, capture_output=True, text=True, timeout=SECONDS)
    assert "Traceback" not in done.stderr
    return done


def _forked(command, environment, typed):
    with TemporaryDirectory() as folder:
        stdin, stdout, stderr = files = [Path(folder, name) for name in STREAMS]
        stdin.write_text(typed)
        process = forks.Process(target=_run, args=(command, environment, files), daemon=True)
        process.start()
        process.join(SECONDS)
        assert process.exitcode is not None, f"{command} did not end"
        return subprocess.CompletedProcess(command, process.exitcode, stdout.read_text(), stderr.read_text())


def _run(command, environment, files):
    for descriptor, ((name, mode), file) in enumerate(zip(STREAMS.items(), files, strict=True)):
        stream = file.open(mode)
        os.dup2(stream.fileno(), descriptor)
        setattr(sys, name, stream)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    app()
