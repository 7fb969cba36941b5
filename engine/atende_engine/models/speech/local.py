"""Whisper on this machine, in a child process that is started at first use and stopped when it is idle."""

import asyncio
from base64 import b64encode
from pathlib import Path

from atende_engine.core.types import Json
from atende_engine.models.chat import Meter, ModelError
from atende_engine.models.embedded.child import Child
from atende_engine.models.embedded.weights import fetch_converted
from atende_engine.models.speech.decoder import Decoder, is_installed
from atende_engine.models.speech.places import FairPlaces
from atende_engine.models.speech.transcriber import Recording, SpeechNotInstalled

SPEECH_MODEL = "openai/whisper-small"

IDLE_SECONDS = 600
STEP_SECONDS = 300
"""For loading the model, or for one piece. A process that takes longer is taken to hang."""
RECORDING_SECONDS = 1800
"""Includes the wait for other recordings, and for the download."""
_WINDOW_SECONDS = 30
"""What Whisper hears at once."""


class LocalTranscriber:
    def __init__(self, model: str) -> None:
        self.name = f"local:{model}"
        self._model = model
        self._decoder = Decoder(_WINDOW_SECONDS)
        # A decoded recording takes up to 19 MB, so only a few are in hand.
        self._recordings = FairPlaces(total=16, each=4)
        self._turn = FairPlaces(total=1, each=1)
        self._fetching: asyncio.Task[Path] | None = None
        self._child: Child | None = None
        self._idle: asyncio.Task[None] | None = None
        self._closed = False

    async def transcribe(self, recording: Recording, meter: Meter) -> str:
        return await self.transcript(recording)

    async def transcript(self, recording: Recording) -> str:
        texts = []
        try:
            async with asyncio.timeout(RECORDING_SECONDS), self._recordings.take(recording.customer_id):
                # The turn is taken for each piece, so that a short recording need not wait for a long one to end.
                for piece in await self._decoder.pieces(recording):
                    folder = await self.pull()
                    async with self._turn.take(recording.customer_id):
                        request = {"samples": b64encode(piece).decode(), "language": recording.language}
                        texts.append(await self._hear(folder, request))
        except TimeoutError:
            raise ModelError(f"{self.name} gave no transcript in time", code="model_timeout") from None
        except OSError as error:
            raise ModelError(f"could not run {self.name}: {error.strerror}") from None
        return " ".join(filter(None, texts))

    async def pull(self) -> Path:
        """The converted model's folder. The download goes on for the others when one caller is cancelled."""
        if not is_installed():
            raise SpeechNotInstalled
        if not self._closed:
            if self._fetching is None or self._fetching.done():
                self._fetching = asyncio.create_task(fetch_converted(f"{__package__}.fetch", self._model, "int8"))
            fetching = self._fetching
            await asyncio.wait([fetching])
            if not fetching.cancelled():
                return fetching.result()
        raise ModelError(f"{self.name} was stopped")

    async def close(self) -> None:
        self._closed = True
        tasks = [task for task in (self._fetching, self._idle) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._stop()

    async def _hear(self, folder: Path, request: Json) -> str:
        if self._idle:
            self._idle.cancel()
        try:
            return await self._ask(folder, request)
        except (ModelError, TimeoutError):
            return await self._ask(folder, request)
        finally:
            self._idle = asyncio.create_task(self._stop(after=0 if self._closed else IDLE_SECONDS))

    async def _ask(self, folder: Path, request: Json) -> str:
        if self._closed:
            raise ModelError(f"{self.name} was stopped")
        if self._child is None or self._child.process.returncode is not None:
            async with asyncio.timeout(STEP_SECONDS):
                # Its log is dropped, since it may quote what was said.
                order = {"path": str(folder)}
                self._child = await Child.start(f"{__package__}.serve", order, purpose=f"load {self.name}", quiet=True)
        child = self._child
        try:
            async with asyncio.timeout(STEP_SECONDS):
                return await child.ask(request, purpose=f"transcribe with {self.name}")
        except BaseException:
            self._child = None
            raise

    async def _stop(self, after: float = 0) -> None:
        await asyncio.sleep(after)
        child, self._child = self._child, None
        if child:
            await child.stop()
