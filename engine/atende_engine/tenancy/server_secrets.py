"""The installation's own secrets, made at first start when the operator sets none."""

import secrets
from pathlib import Path

from pydantic import SecretStr

ADMIN_TOKEN_FILE = "admin-token"
SECRET_KEY_FILE = "secret-key"


def given_or_kept(given: SecretStr | None, file: Path) -> str:
    """The operator's value, or else the one kept in `file`, which only its owner can read."""
    if given:
        return given.get_secret_value()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    if kept := file.read_text(encoding="utf-8").strip():
        return kept
    made = secrets.token_urlsafe(32)
    file.write_text(f"{made}\n", encoding="utf-8")
    return made
