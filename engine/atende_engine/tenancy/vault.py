"""Encrypting stored secrets and signing links, with keys derived from the installation's one secret."""

import hashlib
import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken

from atende_engine.errors import Unavailable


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
