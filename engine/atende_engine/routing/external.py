"""Where an agent that is hosted elsewhere is called, and with which secrets."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from atende_engine.errors import Invalid
from atende_engine.shapes import Name, NotBlank
from atende_engine.tenancy.headers import Headers, headers_text
from atende_engine.tenancy.vault import Vault


class ExternalFields(BaseModel):
    url: Annotated[str, Field(max_length=2000), NotBlank]
    retries: int = Field(default=0, ge=0, le=3)
    deadline_ms: int = Field(default=25_000, ge=1000, le=120_000)
    send_user_fields: list[Literal["phone", "name", "email", "legalId"]] = Field(default_factory=list, max_length=4)
    variables: list[Name] = Field(default_factory=list, max_length=100)


class ExternalSecrets(BaseModel):
    """One that is left out stays as it is, and an empty one is removed."""

    headers: Headers | None = Field(default=None, repr=False)
    signing_secret: str | None = Field(default=None, max_length=4096, repr=False)


class GivenExternal(ExternalFields, ExternalSecrets):
    pass


class External(ExternalFields):
    sealed_headers: str | None = Field(default=None, repr=False)
    """Of a JSON object."""
    sealed_signing_secret: str | None = Field(default=None, repr=False)

    def holds(self, secrets: ExternalSecrets, vault: Vault) -> bool:
        """Whether giving these would change nothing."""
        return all(vault.holds(getattr(self, name), text) for name, text in _texts(secrets).items())


def sealed(given: GivenExternal, before: External | None, vault: Vault) -> External:
    secrets = {name: vault.seal(text) if text else None for name, text in _texts(given).items()}
    for name in ("sealed_headers", "sealed_signing_secret"):
        if before and name not in secrets and getattr(before, name):
            # Or whoever may edit an agent could have its secrets sent to them.
            if given.url != before.url:
                raise Invalid(f"config.external.{name.removeprefix('sealed_')}: required again when url changes")
            secrets[name] = getattr(before, name)
    return External.model_validate(given.model_dump(include=set(ExternalFields.model_fields)) | secrets)


def _texts(secrets: ExternalSecrets) -> dict[str, str]:
    """The secrets that are given, by the field that keeps each."""
    texts = {}
    if secrets.headers is not None:
        texts["sealed_headers"] = headers_text(secrets.headers)
    if secrets.signing_secret is not None:
        texts["sealed_signing_secret"] = secrets.signing_secret
    return texts
