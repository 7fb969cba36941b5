"""A folder that `atende init` wrote, and a newcomer's edits to it."""

import re

from atende_server.cli.init import init_folder
from atende_server.cli.terminal import Terminal

_COMMENTED_OUT = re.compile(r"(?m)^( *)# (?= *(- )?[a-z_]+:)")


class Starter:
    def __init__(self, folder):
        init_folder(folder, Terminal())
        self.folder = folder
        self.file = folder / "atende.yaml"

    def edit(self, old, new):
        """Gives the line on which `new` ends."""
        before, found, after = self.file.read_text().partition(old)
        assert found
        self.file.write_text(before + new + after)
        return (before + new).count("\n") + 1

    def uncomment(self, *, since="customer:", until="\0"):
        before, found, rest = self.file.read_text().partition(since)
        part, end, after = (found + rest).partition(until)
        self.file.write_text(before + _COMMENTED_OUT.sub(r"\1", part) + end + after)
