"""`atende init`: writes an example business into a folder, under that folder's name."""

import json
import os
import re
import shlex
import unicodedata
from contextlib import ExitStack
from pathlib import Path
from zlib import crc32

from atende_engine.core.errors import Invalid
from atende_server.cli.examples import FOLDERS, ExampleName
from atende_server.cli.terminal import Terminal, one_line

_BUSINESS_FILE = Path("atende.yaml")
_CUSTOMER = re.compile(r"(?<=^customer:\n)  id: .+\n  name: .+\n", re.MULTILINE)
_LONGEST_ID, _LONGEST_NAME = 64, 80


def init_folder(folder: Path, terminal: Terminal, example: ExampleName = "shop") -> None:
    name = _name_of(folder)
    id = _id_of(name)
    source = FOLDERS[example]
    files = {file.relative_to(source): file.read_bytes() for file in sorted(source.rglob("*")) if file.is_file()}
    own = f"  id: {_quoted(id)}\n  name: {_quoted(name)}\n"
    files[_BUSINESS_FILE] = _CUSTOMER.sub(lambda _: own, (source / _BUSINESS_FILE).read_text("utf-8")).encode()
    _write_all({folder / file: content for file, content in files.items()})

    terminal.say(f'Wrote the business "{name}":')
    for file in files:
        terminal.say(f"  {folder / file}")
    argument = f"./{folder}" if str(folder).startswith("-") else str(folder)
    terminal.say(f"\nTry your model on its scenarios:\n  atende test {shlex.quote(argument)}")
    terminal.say("Start a server, unless you have one:\n  atende serve --local")
    terminal.say(f"Then, in another terminal:\n  atende apply {shlex.quote(argument)}\n  atende chat --customer {id}")


def _name_of(folder: Path) -> str:
    # macOS may give an accent as a character of its own.
    written = unicodedata.normalize("NFC", Path(os.path.realpath(folder)).name)
    name = one_line("".join(character if character.isprintable() else " " for character in written))
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid(f"the business takes its folder's name, which must have 1 to {_LONGEST_NAME} characters")
    return name


def _id_of(name: str) -> str:
    unaccented = "".join(part for part in unicodedata.normalize("NFKD", name) if not unicodedata.combining(part))
    id = "-".join(re.findall("[a-z0-9]+", unaccented.casefold()))[:_LONGEST_ID].rstrip("-")
    return id or f"negocio-{crc32(name.encode()):08x}"  # Two names in another script must not be one customer.


def _quoted(text: str) -> str:
    """As a YAML text that names no variable."""
    return json.dumps(text, ensure_ascii=False).replace("${", "$${")


def _write_all(files: dict[Path, bytes]) -> None:
    """All of them, or none."""
    if taken := next(filter(os.path.lexists, files), None):
        raise Invalid(f"{taken} already exists, so nothing was written; name another folder")
    try:
        with ExitStack() as undo:
            for file, content in files.items():
                for folder in reversed(file.parents):
                    if not folder.is_dir():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                with file.open("xb") as stream:
                    undo.callback(file.unlink)
                    stream.write(content)
            undo.pop_all()
    except OSError as error:
        raise Invalid(f"cannot make {error.filename or file}: {error.strerror}; nothing was written") from None
