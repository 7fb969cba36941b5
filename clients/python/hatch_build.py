"""Adds the generated stubs, which the client shares with the server, to the client's wheel and sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddStubs(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A fixed `force-include` cannot name both places, and git on Windows would not make a symbolic link.
        in_an_sdist, in_a_checkout = Path(self.root, "atende"), Path(self.root, "../../generated/atende")
        stubs = in_an_sdist if in_an_sdist.is_dir() else in_a_checkout
        build_data["force_include"][str(stubs.resolve())] = "atende"
