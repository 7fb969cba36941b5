"""`atende save-scenario`: a server's conversation, into a business folder."""

from pathlib import Path
from urllib.parse import quote

from atende_engine.core.errors import Invalid
from atende_server.cli.client import Api


def save_conversation(api: Api, conversation_id: str, folder: Path, name: str | None) -> Path:
    if not (folder / "atende.yaml").is_file():
        raise Invalid(f"there is no {folder / 'atende.yaml'}; name the folder that has it")
    scenario = api.call("GET", f"/ai/conversations/{quote(conversation_id, safe='')}/scenario")
    file = folder / "tests" / f"{Path(name or scenario['filename']).name.removesuffix('.yaml')}.yaml"
    file.parent.mkdir(exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(scenario["yaml"])
    except FileExistsError:
        raise Invalid(f"{file} already exists; give another --name") from None
    return file
