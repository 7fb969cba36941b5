"""Transcribes a customer's audio, in their language and within their budget."""

from functools import partial

from babel.core import parse_locale

from atende_engine.models.speech.transcriber import Recording, Transcriber
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.usage import Spending


class Speech:
    def __init__(self, transcriber: Transcriber, spending: Spending) -> None:
        self._transcriber = transcriber
        self._spending = spending

    async def transcribe(self, customer: Customer, audio: bytes) -> str:
        """The words, or "" if nobody speaks. Raises `AudioTooLong`, `AudioUnreadable` or `ModelError`."""
        language = parse_locale(customer.locale.replace("-", "_"))[0]
        meter = partial(self._spending.call, customer, self._transcriber.name)
        return await self._transcriber.transcribe(Recording(audio, language, customer.id), meter)
