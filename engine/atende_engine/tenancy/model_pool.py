"""The chat model that a customer's choice stands for."""

from dataclasses import dataclass
from functools import partial

from atende_engine.models.chat import ChatModel, Completion, MeteredModel, ModelError, Prompt
from atende_engine.models.choice import ModelChoice
from atende_engine.models.hosted.providers import PROVIDERS, hosted_profile
from atende_engine.models.profile import ModelProfile
from atende_engine.tenancy.credentials import Credentials, CredentialUnavailable
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.usage import Spending


class ModelPool:
    def __init__(self, credentials: Credentials, default: ChatModel, local: ChatModel, spending: Spending) -> None:
        self._spending = spending
        self._credentials = credentials
        self._default = default
        self._local = local

    def get(self, customer: Customer, choice: ModelChoice | None) -> ChatModel:
        """The server's own for no choice. A credential that cannot be used fails a call, and nothing stands in."""
        model = self._default
        if choice:
            model = self._local if choice.provider == "local" else _OwnModel(self._credentials, customer.id, choice)
        return MeteredModel(model, partial(self._spending.call, customer, model.name))


@dataclass(frozen=True)
class _OwnModel:
    """Reads its credential at each call, so a run under way stops using a key that was replaced or deleted."""

    credentials: Credentials
    customer_id: str
    choice: ModelChoice

    @property
    def profile(self) -> ModelProfile:
        return hosted_profile(PROVIDERS[self.choice.provider], self.choice.model or "", self.choice.effort)

    @property
    def name(self) -> str:
        return f"{self.choice.provider}:{self.choice.model}"

    async def complete(self, prompt: Prompt) -> Completion:
        try:
            return await self.credentials.complete(self.customer_id, self.choice, prompt)
        except CredentialUnavailable as error:
            raise ModelError(error.message, code=error.code) from None
