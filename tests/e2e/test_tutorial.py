"""The tutorial's own commands, in two shells and an empty folder, give the outputs that it shows."""

import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from tests.e2e.conftest import using
from tests.e2e.harness import environment, eventually, free_port, is_listening
from tests.e2e.wheels import CHECKOUT, lend_dependencies, wheel
from tests.standins.replies import answer, plan

PAGE = (CHECKOUT / "docs/tutorial.md").read_text()
_BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
_TYPED = re.compile(r"(?:^> |\[y/N\] )(.+\n)", re.MULTILINE)


def product_plan(query):
    return plan(("searchFormCatalogs", {"query": query}))


# For each message: what the model plans before it answers, what it must have been shown by then, and its answer.
MODEL = [
    ([], "das 9h às 13h", "Sim, aos sábados abrimos das 9h às 13h."),
    ([product_plan("caneca")], "39.9", "A caneca de cerâmica custa R$ 39,90."),
    ([], "das 10h às 14h", "Sim, aos domingos abrimos das 10h às 14h."),
    ([product_plan("guarda-chuva")], "64.9", "O guarda-chuva custa R$ 64,90."),
]


@dataclass
class Block:
    commands: str
    shown: str
    files: Path
    """Where what is typed into it, and what it prints, are kept."""

    def script(self):
        self.files.mkdir()
        (self.files / "typed").write_text("".join(_TYPED.findall(self.shown)))
        (self.files / "printed").touch()
        return f"{{\n{self.commands}}} < '{self.files}/typed' > '{self.files}/printed' 2>&1\n"

    @property
    def printed(self):
        return "\n".join(line.rstrip() for line in (self.files / "printed").read_text().rstrip().splitlines())

    def printed_what_is_shown(self):
        return re.fullmatch(r"\S+".join(map(re.escape, self.shown.rstrip().split("…"))), self.printed)


@contextmanager
def terminal(blocks, folder, variables):
    script = "".join(block.script() for block in blocks)
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    with subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True) as shell:
        try:
            yield shell
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.slow
def test_the_tutorial_does_what_it_shows(tmp_path, provider):
    port, folder, programs = free_port(), tmp_path / "empty", tmp_path / "bin"
    page = PAGE.replace("8080", str(port)).replace("~/atende", str(wheel(tmp_path / "wheel")))
    blocks = [Block(*found, tmp_path / f"block-{number}") for number, found in enumerate(_BLOCK.findall(page))]
    assert 2 * (len(blocks) + sum(bool(block.shown) for block in blocks)) == page.count("```")
    second_starts = 1 + next(number for number, block in enumerate(blocks) if "atende serve" in block.commands)
    serving = blocks[second_starts - 1]
    assert f"--port {port}" in serving.commands

    lend_dependencies(folder / ".venv")
    programs.mkdir()
    (programs / "python3").symlink_to(sys.executable)
    elsewhere = [each for each in os.get_exec_path() if each != sysconfig.get_path("scripts")]
    variables = environment(
        **using(provider),
        **dict.fromkeys(("PIP_NO_DEPS", "PIP_NO_INDEX", "PIP_IGNORE_INSTALLED", "PIP_DISABLE_PIP_VERSION_CHECK"), 1),
        PATH=os.pathsep.join([str(programs), *elsewhere]),
        ATENDE_URL=f"http://127.0.0.1:{port}",
        no_proxy="127.0.0.1",
        PYTHONPATH=None,
        FORCE_COLOR=None,
    )
    provider.script(*(reply for plans, _, said in MODEL for reply in (*plans, answer(said))))

    with terminal(blocks[:second_starts], folder, variables) as first:
        eventually(lambda: "serving on" in serving.printed or first.poll() is not None, seconds=300)
        assert first.poll() is None, [block.printed for block in blocks[:second_starts]]
        with terminal(blocks[second_starts:], folder, variables) as second:
            assert second.wait(300) == 0, [block.printed for block in blocks]
        (console,) = re.findall(r"<(http://\S+)>", page)
        assert "<html" in httpx2.get(console, follow_redirects=True, trust_env=False, timeout=60).text
        os.killpg(first.pid, signal.SIGINT)
        first.wait(60)
        eventually(lambda: not is_listening(port))

    for block in blocks:
        assert not block.shown or block.printed_what_is_shown(), f"{block.commands}\n{block.printed}"
    assert (folder / ".venv/bin/atende").exists()
    shown = [each for plans, found, _ in MODEL for each in (*[""] * len(plans), found)]
    for found, request in zip(shown, provider.requests, strict=True):
        assert found in request.user
    assert "aprovação da gerência" not in json.dumps([each.body for each in provider.requests], ensure_ascii=False)
