"""What a customer says of a channel's connector, and what each platform needs of that."""

import json
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from atende_engine.core.errors import Invalid
from atende_engine.tenancy.secrets import Vault

GRAPH_URL = "https://graph.facebook.com/v26.0"


def _base(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("must have no query or fragment")
    return url.rstrip("/")


def _fits_a_header(secret: str) -> str:
    if not (secret and secret.isascii() and secret.isprintable() and secret == secret.strip()):
        raise ValueError("must be printable ASCII, not empty, and with no space at either end")
    return secret


BaseUrl = Annotated[str, Field(max_length=2000), AfterValidator(_base)]
Digits = Annotated[str, Field(pattern=r"^[0-9]{1,32}$")]
Secret = Annotated[str, Field(max_length=4096), AfterValidator(_fits_a_header)]


class _Exact(BaseModel):
    # In YAML an id is a number unless it is quoted.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Template(_Exact):
    """An approved template whose body has one text parameter."""

    name: Annotated[str, Field(pattern=r"^[a-z0-9_]{1,512}$")]
    language: Annotated[str, Field(pattern=r"^[a-z]{2,3}(_[A-Z]{2,3})?$")]


class WhatsAppCloudSettings(_Exact):
    phone_number_id: Digits
    access_token: Secret = Field(repr=False)
    app_secret: Secret = Field(repr=False)
    verify_token: Secret = Field(repr=False)
    base_url: BaseUrl = GRAPH_URL
    template: Template | None = None


class ChatwootSettings(_Exact):
    base_url: BaseUrl
    account_id: Digits
    access_token: Secret = Field(repr=False)
    secret: Secret = Field(repr=False)


class EvolutionSettings(_Exact):
    base_url: BaseUrl
    instance: Annotated[str, Field(max_length=100, pattern=r"^[^\s./][^/\x00-\x1f]*$")]
    access_token: Secret = Field(repr=False)
    secret: Secret = Field(repr=False)


PlatformSettings = WhatsAppCloudSettings | ChatwootSettings | EvolutionSettings

_SETTINGS: dict[str, type[PlatformSettings]] = {
    "whatsapp_cloud": WhatsAppCloudSettings,
    "chatwoot": ChatwootSettings,
    "evolution": EvolutionSettings,
}


class ConnectorFields(_Exact):
    type: Literal["whatsapp_cloud", "chatwoot", "evolution"]
    base_url: str | None = None
    phone_number_id: str | None = None
    template: Template | None = None
    account_id: str | None = None
    instance: str | None = None

    def settings_with(self, secrets: dict[str, str]) -> PlatformSettings:
        """Raises `Invalid` for a field that its type lacks, or does not take."""
        fields = self.model_dump(include=set(ConnectorFields.model_fields) - {"type"}, exclude_none=True)
        try:
            return _SETTINGS[self.type].model_validate(fields | secrets)
        except ValidationError as error:
            raise Invalid.from_validation(error, "connector") from None


class ConnectorSecrets(_Exact):
    """One that is left out stays as it is."""

    model_config = ConfigDict(extra="ignore")  # A comparison also names its channel.

    access_token: Secret | None = Field(default=None, repr=False)
    app_secret: Secret | None = Field(default=None, repr=False)
    verify_token: Secret | None = Field(default=None, repr=False)
    secret: Secret | None = Field(default=None, repr=False)

    def secrets(self) -> dict[str, str]:
        return self.model_dump(include=set(ConnectorSecrets.model_fields), exclude_none=True)


class StoredConnector(ConnectorFields):
    sealed_secrets: str = Field(repr=False)

    def secrets(self, vault: Vault) -> dict[str, str]:
        return dict(json.loads(vault.unseal(self.sealed_secrets)))


class GivenConnector(ConnectorSecrets, ConnectorFields):
    model_config = ConfigDict(extra="forbid")

    def sealed(self, before: StoredConnector | None, vault: Vault) -> StoredConnector:
        secrets = self.secrets()
        needed = _SETTINGS[self.type].model_fields.keys() & ConnectorSecrets.model_fields
        if before and before.type == self.type and (left_out := sorted(needed - secrets.keys())):
            if before.base_url != self.base_url:
                # Or whoever may edit a channel could have its token sent to them.
                raise Invalid("; ".join(f"connector.{name}: required again when base_url changes" for name in left_out))
            secrets = before.secrets(vault) | secrets
        self.settings_with(secrets)
        fields = self.model_dump(include=set(ConnectorFields.model_fields))
        return StoredConnector(**fields, sealed_secrets=vault.seal(json.dumps(secrets)))
