"""Credentials, and the models that refer to them, in a business file."""

from collections.abc import Iterator
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from atende_engine.core.types import Json, Name
from atende_engine.models.choice import HostedProvider, ModelName, checked_effort
from atende_engine.models.profile import Effort
from atende_engine.tenancy.credentials import NewCredential
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.references import References
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api


class CredentialEntry(NewCredential, Entry):
    noun: ClassVar = "credential"
    route: ClassVar = "/ai/credentials"

    name: Name

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return stored.get("name")

    def secrets(self) -> Json:
        return {"api_key": self.api_key}

    def body(self) -> Json:
        # Left out, `base_url` is the provider's own: the file's key must never go to a URL that the file lacks.
        return self.model_dump(mode="json", exclude=None if self.id else {"id"})

    def differences(self, stored: Json) -> list[str]:
        return [field for field in super().differences(stored) if field != "id"]


class ModelEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    provider: Literal[HostedProvider, "local"]
    model: ModelName | None = None
    credential: Name | None = None
    effort: Effort | None = None

    @model_validator(mode="after")
    def _fits_its_provider(self) -> Self:
        if {self.model is None, self.credential is None} != {self.provider == "local"}:
            raise ValueError("provider local takes neither model nor credential, and any other needs both")
        checked_effort(self.provider, self.effort)
        return self

    def references(self, key: str) -> Iterator[tuple[Place, type[Entry], str]]:
        if self.credential:
            yield (key, "credential"), CredentialEntry, self.credential

    def choice(self, api: Api) -> Json:
        """As the API takes it."""
        if not self.credential:
            return {"provider": self.provider, "effort": self.effort}
        credential_id = References(api, CredentialEntry).id_of(self.credential)
        return {"provider": self.provider, "model": self.model, "credential_id": credential_id, "effort": self.effort}

    @staticmethod
    def written(choice: Json | None, api: Api) -> Json | None:
        """A stored choice, as `model_dump` gives that of a file."""
        if not choice:
            return None
        id = choice.get("credential_id")
        credential = id and References(api, CredentialEntry).name_of(id)
        return {field: choice.get(field) for field in ModelEntry.model_fields} | {"credential": credential}
