"""The invented businesses that come with atende."""

from pathlib import Path
from typing import Literal

import atende_server

ExampleName = Literal["shop", "broker", "clinic"]

_PACKAGE = Path(atende_server.__file__).parent
FOLDERS: dict[ExampleName, Path] = {
    "shop": _PACKAGE / "starter",
    "broker": _PACKAGE / "example",
    "clinic": _PACKAGE / "clinic",
}
