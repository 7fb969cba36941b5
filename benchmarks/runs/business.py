"""The example business, with the webhook that follow-ups need."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from atende_server.cli.examples import FOLDERS

_WEBHOOK = "\nwebhooks: [{url: 'https://example.com/atende', events: [followup.due, message.outbound]}]\n"


@contextmanager
def example_business() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        shutil.copytree(FOLDERS["broker"], folder, dirs_exist_ok=True)
        with Path(folder, "atende.yaml").open("a", encoding="utf-8") as file:
            file.write(_WEBHOOK)
        yield Path(folder)
