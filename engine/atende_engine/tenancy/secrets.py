"""The installation's own secrets, and the sealing and signing that is done with them."""

import hashlib
import hmac
import json
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from cryptography.fernet import Fernet, InvalidToken
from pydantic import Field, SecretStr

from atende_engine.core.errors import Unavailable

ADMIN_TOKEN_FILE = "admin-token"
SECRET_KEY_FILE = "secret-key"

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,80}$")]
_Value = Annotated[str, Field(max_length=4096, pattern=r"^[!-~]([ -~]*[!-~])?$")]
Headers = Annotated[dict[_Name, _Value], Field(max_length=20)]
"""What a customer has us send to a server of theirs. They are secrets too, and stored sealed."""

_SET_BY_THE_CLIENT = {"host", "content-length", "transfer-encoding"}


def given_or_kept(given: SecretStr | None, file: Path) -> str:
    """The administrator's value, or else the one kept in `file`, which only its owner can read."""
    if given:
        return given.get_secret_value()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    if kept := file.read_text(encoding="utf-8").strip():
        return kept
    made = secrets.token_urlsafe(32)
    file.write_text(f"{made}\n", encoding="utf-8")
    return made


class Vault:
    def __init__(self, secret_key: str) -> None:
        self._fernet = Fernet(urlsafe_b64encode(hmac.digest(secret_key.encode(), b"encrypt", hashlib.sha256)))
        self._signing_key = hmac.digest(secret_key.encode(), b"sign", hashlib.sha256)

    def seal(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            raise Unavailable(
                "a stored secret cannot be read: ATENDE_SECRET_KEY is not the one that sealed it"
            ) from None

    def holds(self, sealed: str | None, secret: str) -> bool:
        """Whether that is the secret. None stands for an empty one."""
        return hmac.compare_digest(secret.encode(), self.unseal(sealed).encode() if sealed else b"")

    def sign(self, text: str) -> str:
        return hmac.new(self._signing_key, text.encode(), hashlib.sha256).hexdigest()

    def is_signed(self, text: str, signature: str) -> bool:
        return hmac.compare_digest(self.sign(text).encode(), signature.encode())


def headers_text(headers: Mapping[str, str] | None) -> str:
    """What is sealed of them: the same text for the same headers, and an empty one for none."""
    return json.dumps(headers, sort_keys=True) if headers else ""


def headers_to_send(sealed: str | None, vault: Vault) -> dict[str, str]:
    given = json.loads(vault.unseal(sealed)) if sealed else {}
    return {name.lower(): value for name, value in given.items() if name.lower() not in _SET_BY_THE_CLIENT}
