"""A stand-in model that makes a turn's recorded calls and gives its reply, with no value that its prompt lacks."""

import json
import re
from collections.abc import Sequence

from atende_engine.core.types import Json
from atende_engine.models.chat import Completion, Prompt, Usage
from atende_engine.models.profile import HOSTED
from benchmarks.dialogues.recording import Call, Recording, Turn
from benchmarks.dialogues.tools import SERVER, RecordedTools
from benchmarks.dialogues.values import argument_values, figures, holds, plain

_SOURCE = re.compile(r"^\[(\d+)\](.*)", re.MULTILINE)

Step = tuple[str, Json]


class Script:
    """The model's part in one turn. The server tells it which calls have run; every value comes from the prompt."""

    def __init__(self, recording: Recording, earlier: Sequence[Turn], turn: Turn, tools: RecordedTools) -> None:
        self._read_only = recording.read_only_tools
        self._turn = turn
        self._tools = tools
        self._messages = [plain(text) for each in earlier for text in (each.user, each.reply)] + [plain(turn.user)]
        self._results = [(call, plain(call.result)) for each in earlier for call in each.calls]
        self._rounds = [calls for calls in turn.rounds if calls]
        self._planned: list[Call] = []
        self._read_again: list[Call] = []
        self._answer: Step | None = None
        self.model_calls = 0
        self.lacked: list[str] = []
        """What it needed and was never shown, so that it gave up."""
        tools.due = []

    @property
    def has_replied(self) -> bool:
        return self._answer is not None and not self.lacked

    def steps(self, prompt: Prompt) -> list[Step]:
        self.model_calls += 1
        if self._answer:
            return [self._answer]
        calls, text = self._next_calls(), f"{prompt.system}\n{prompt.user}"
        shown = plain(text)
        used = argument_values([call.arguments for call in calls]) if calls else figures(self._turn.reply)
        missing = sorted(value for value in used if not holds(shown, value) and self._was_given(value))
        if reads := self._reads_that_gave(missing):
            self._read_again += reads
            return [_step(call) for call in reads]
        self.lacked = missing + [action for action, _ in map(_step, calls) if action not in text]
        if calls and not self.lacked:
            self._planned, self._tools.due = calls, list(calls)
            return [_step(call) for call in calls]
        self._answer = "respondToUser", {"message": "", "used": []} if self.lacked else self._reply(prompt)
        return [self._answer]

    def _next_calls(self) -> list[Call]:
        """What the engine skipped is planned again, unless it ran none of the plan, and so would refuse it again."""
        if self._planned:
            skipped = self._tools.due if self._tools.due != self._planned else []
            self._results += [(call, plain(call.result)) for call in self._planned if call not in skipped]
            self._rounds[:1] = [skipped] if skipped else []
            self._planned, self._tools.due = [], []
        return self._rounds[0] if self._rounds else []

    def _was_given(self, value: str) -> bool:
        """Any other value is the model's own, such as a summary or a total."""
        return any(holds(text, value) for text in [*self._messages, *(result for _, result in self._results)])

    def _reads_that_gave(self, values: Sequence[str]) -> list[Call]:
        """The latest for each value, and each only once a turn."""
        reads: list[Call] = []
        for value in values:
            gave = [call for call, result in self._results if call.tool in self._read_only and holds(result, value)]
            if gave and gave[-1] not in self._read_again and not any(call in reads for call in gave):
                reads.append(gave[-1])
        return reads

    def _reply(self, prompt: Prompt) -> Json:
        """It cites the sources that have one of its figures, or come from a tool of this turn."""
        stated, tools = figures(self._turn.reply), {call.tool for call in self._turn.calls}
        used = [
            int(number)
            for number, source in _SOURCE.findall(prompt.user)
            if stated & figures(source) or any(tool in source for tool in tools)
        ]
        return {"message": self._turn.reply, "used": used} | ({"handoff": True} if self._turn.hands_off else {})


class RecordedModel:
    name = "recorded:dialogues"
    profile = HOSTED
    script: Script

    def __init__(self, language: str) -> None:
        self._language = language

    async def complete(self, prompt: Prompt) -> Completion:
        steps = [{"action": action, "params": json.dumps(params)} for action, params in self.script.steps(prompt)]
        return Completion(json.dumps({"language": self._language, "steps": steps, "issues": []}), Usage(0, 0, 0.0))


def _step(call: Call) -> Step:
    return f"{SERVER}.{call.tool}", call.arguments
