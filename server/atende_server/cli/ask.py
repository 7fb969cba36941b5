"""One run in the terminal: the plan of each round, its steps as they finish, its questions and its answer."""

import json
from uuid import uuid4

from atende_engine.core.errors import AtendeError
from atende_engine.core.types import Json
from atende_server.cli.client import Api, ConnectionLost
from atende_server.cli.terminal import Terminal, one_line, plain

_ATTEMPTS = 3
_PARAMS_SHOWN = 100
_THINKING = "Thinking"


class Unanswered(AtendeError):
    """The run asked a question, and nobody is at the terminal."""


class Asking:
    def __init__(self, api: Api, terminal: Terminal, end_user_ref: str | None = None) -> None:
        self._api = api
        self._terminal = terminal
        self._audience = {} if end_user_ref is None else {"onBehalfOf": {"ref": end_user_ref}}
        self._run_id = ""

    def until_answered(self, request: Json) -> None:
        """Follow the run through its pauses and print its answer. A run that fails raises."""
        result = self._result_of(request)
        while result["interrupted"]:
            answer = {"userResponse": self._answer_to(result["interruptionPayload"]), "pauseId": result["pauseId"]}
            result = self._result_of({"intentId": self._run_id, "continuationInput": answer})
        if not result["success"]:
            raise AtendeError(f"run {self._run_id} failed ({result['errorCode']}): {result['error']}")
        self._terminal.note()
        self._terminal.say(result["finalAnswer"]["message"])
        self._terminal.note(f"\n{_cost(result['metrics'])}", "dim")

    def _result_of(self, request: Json) -> Json:
        # The key makes it safe to send the request again: the server waits for the same run.
        body = {**request, **self._audience, "requestKey": str(uuid4())}
        for _ in range(_ATTEMPTS):
            try:
                if result := self._watch(body):
                    return result
            except ConnectionLost:
                continue
            except AtendeError as error:
                raise AtendeError(error.message + self._how_to_resume(), code=error.code) from None
        raise ConnectionLost(f"the connection to {self._api.url} was lost{self._how_to_resume()}")

    def _watch(self, body: Json) -> Json | None:
        running: dict[int, str] = {}
        with self._terminal.spinner(_THINKING) as spinner:
            for event in self._api.events("/runWithAgents/stream", body):
                self._run_id = event["intentId"]
                match event:
                    case {"result": dict(result)}:
                        return result
                    case {"type": "plan_created", "round": round, "steps": steps}:
                        self._terminal.note(f"Round {round}", "bold")
                        for step in steps:
                            self._terminal.note(f"    {_name(step)} {_params(step)}".rstrip())
                    case {"type": "step_started", "step": step}:
                        running[step["stepNumber"]] = _name(step)
                    case {"type": "step_completed", "step": step}:
                        running.pop(step["stepNumber"], None)
                        self._terminal.note(f"  ✓ {_name(step)} ({_seconds(step['durationMs'])})", "green")
                    case {"type": "step_failed", "step": step}:
                        running.pop(step["stepNumber"], None)
                        self._terminal.note(f"  ✗ {_name(step)}: {step.get('error')}", "red")
                spinner.update(plain(", ".join(running.values()) or _THINKING))
        return None

    def _answer_to(self, pause: Json) -> str:
        options = [one_line(option) for option in pause.get("options", [])]
        # Among options that are numbers, "2" must mean 2 and not the second.
        menu = {} if any(map(str.isdigit, options)) else {str(n): option for n, option in enumerate(options, 1)}
        self._terminal.note(f"\n{pause['question']}", "bold")
        for number, option in enumerate(options, 1):
            self._terminal.note(f"  {number}) {option}" if menu else f"  - {option}")
        while (typed := self._terminal.read("> ")) is not None:
            if typed:
                return menu.get(typed, typed)
        raise Unanswered(f"the run waits for an answer{self._how_to_resume()}")

    def _how_to_resume(self) -> str:
        return f"; go on with `atende ask --resume {self._run_id}`" if self._run_id else ""


def _name(step: Json) -> str:
    return f"{step['stepNumber']}. {step['action']}"


def _params(step: Json) -> str:
    text = json.dumps(step["params"], ensure_ascii=False) if step.get("params") else ""
    return text if len(text) <= _PARAMS_SHOWN else f"{text[:_PARAMS_SHOWN]}…"


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f} s"


def _cost(metrics: Json) -> str:
    parts = [
        _seconds(metrics["totalDurationMs"]),
        f"model calls: {metrics['totalLlmCalls']}",
        f"tokens: {sum(metrics['totalTokensUsed'].values())}",
    ]
    if dollars := metrics.get("totalCostInDollars"):
        parts.append(f"US$ {dollars:.4f}")
    return " · ".join(parts)
