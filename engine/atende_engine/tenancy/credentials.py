"""Credentials: a customer's own keys to the model providers."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid
from atende_engine.core.types import Id, Name, NotBlank
from atende_engine.core.url_guard import UrlGuard
from atende_engine.models.chat import Completion, Prompt
from atende_engine.models.choice import HostedProvider, ModelChoice
from atende_engine.models.hosted.clients import HostedClients, KeyStatus
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from atende_engine.storage.database import Database
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.secrets import Vault

ApiKey = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4096, pattern=r"^[!-~]+$")]


class CredentialUnavailable(Conflict):
    code = "credential_unavailable"


class CredentialFields(BaseModel):
    name: Name | None = None
    provider: HostedProvider
    base_url: Annotated[str, Field(max_length=2000), NotBlank] | None = None


class GivenKey(BaseModel):
    api_key: ApiKey = Field(repr=False)


class NewCredential(CredentialFields, GivenKey):
    id: Id | None = None


class CredentialChange(CredentialFields, Revision):
    api_key: ApiKey | None = Field(default=None, repr=False)


class Credential(CredentialFields, Resource):
    sealed_key: str = Field(repr=False)
    last4: str
    validation_status: KeyStatus


class Credentials:
    """A key is unsealed only here, on its way to its provider."""

    def __init__(self, db: Database, clock: Clock, vault: Vault, guard: UrlGuard, clients: HostedClients) -> None:
        self._db = db
        self._vault = vault
        self._guard = guard
        self._clients = clients
        self._table = Table(db, clock, "credentials", Credential, cached=True)

    async def create(self, customer_id: str, new: NewCredential) -> Credential:
        fields = new.model_dump(exclude={"api_key"}) | await self._sealed_and_checked(new, new.api_key)
        credential = self._table.new(customer_id, fields)
        await self._db.commit(customer_id, self._table.insert(credential))
        return credential

    async def get(self, customer_id: str, id: str) -> Credential:
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging) -> Page[Credential]:
        return await self._table.page(customer_id, paging)

    async def replace(self, customer_id: str, id: str, change: CredentialChange) -> Credential:
        current = await self.get(customer_id, id)
        seen = Revision(expected_revision=change.expected_revision)
        credential = self._table.revised(current, seen, **change.model_dump(include=set(CredentialFields.model_fields)))
        # Or whoever may edit a credential could have its key sent to them.
        if not change.api_key and (change.provider, change.base_url) != (current.provider, current.base_url):
            raise Invalid("api_key: required again when provider or base_url changes")
        key = change.api_key or self._vault.unseal(current.sealed_key)
        credential = credential.model_copy(update=await self._sealed_and_checked(change, key))
        await self._db.commit(customer_id, self._table.update(credential))
        await self._clients.drop((customer_id, id))
        return credential

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._table.delete(customer_id, id))
        await self._clients.drop((customer_id, id))

    async def holds(self, customer_id: str, id: str, given: GivenKey) -> bool:
        return self._vault.holds((await self.get(customer_id, id)).sealed_key, given.api_key)

    async def named_by(self, customer_id: str, choice: ModelChoice) -> Credential:
        """The credential of a hosted choice, whatever its status, or `CredentialUnavailable`."""
        credential = await self._table.find(customer_id, id=choice.credential_id)
        if not credential:
            raise CredentialUnavailable(f"there is no credential {choice.credential_id}")
        if credential.provider != choice.provider:
            raise CredentialUnavailable(
                f"credential {credential.id} is for {credential.provider}, not {choice.provider}"
            )
        return credential

    async def check(self, customer_id: str, choice: ModelChoice | None) -> None:
        """Raise `CredentialUnavailable` unless the choice can be used. An unreachable provider is asked again."""
        if choice is None or choice.provider == "local":
            return
        credential = await self._usable(customer_id, choice)
        if credential.validation_status != "unreachable":
            return
        status = await self._clients.check(_endpoint(credential, self._vault.unseal(credential.sealed_key)))
        if status != "unreachable":
            with suppress(Conflict):  # Whoever changed it meanwhile has checked it too.
                await self._db.commit(
                    customer_id, self._table.update(self._table.revised(credential, validation_status=status))
                )
            await self._usable(customer_id, choice)

    async def complete(self, customer_id: str, choice: ModelChoice, prompt: Prompt) -> Completion:
        credential = await self._usable(customer_id, choice)
        endpoint = _endpoint(credential, self._vault.unseal(credential.sealed_key))
        endpoint = replace(endpoint, model=choice.model or "", effort=choice.effort)
        return await self._clients.complete((customer_id, credential.id), endpoint, prompt)

    async def _usable(self, customer_id: str, choice: ModelChoice) -> Credential:
        credential = await self.named_by(customer_id, choice)
        if credential.validation_status == "invalid":
            raise CredentialUnavailable(f"{choice.provider} refused the key of credential {credential.id}; replace it")
        return credential

    async def _sealed_and_checked(self, fields: CredentialFields, key: str) -> dict[str, str]:
        if fields.base_url:
            await self._guard.check(fields.base_url, "base_url")
            if set(fields.base_url) & set("?#"):
                raise Invalid("base_url: takes no query or fragment; the key goes in api_key")
        return {
            "sealed_key": self._vault.seal(key),
            "last4": key[-4:] if len(key) >= 8 else "",
            "validation_status": await self._clients.check(_endpoint(fields, key)),
        }


def _endpoint(fields: CredentialFields, key: str) -> Endpoint:
    return Endpoint(PROVIDERS[fields.provider], "", key, fields.base_url)
