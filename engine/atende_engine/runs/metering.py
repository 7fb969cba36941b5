"""Counting and capping a run's model calls."""

from atende_engine.models.chat import ChatModel, Completion, ModelError, Prompt, Usage
from atende_engine.runs.results import RunMetrics
from atende_engine.runs.run import Budget
from atende_engine.tenancy.usage import UNREPORTED, BudgetExceeded

MAX_CALLS = 60


class MeteredModel:
    def __init__(self, model: ChatModel, metrics: RunMetrics, budget: Budget) -> None:
        self.name = model.name
        self.profile = model.profile
        self._model = model
        self._metrics = metrics
        self._budget = budget

    async def complete(self, prompt: Prompt) -> Completion:
        if self._budget.model_calls >= MAX_CALLS:
            raise ModelError(f"the run made {MAX_CALLS} model calls without finishing", code="max_model_calls")
        self._metrics.total_llm_calls += 1
        try:
            completion = await self._model.complete(prompt)
        except BudgetExceeded:
            self._metrics.total_llm_calls -= 1
            raise
        except ModelError as error:
            if error.usage:
                self._add(error.usage)
            raise
        self._budget.model_calls += 1
        self._add(completion.usage or UNREPORTED)
        return completion

    def spend(self, usage: Usage) -> None:
        self._metrics.total_llm_calls += 1
        self._add(usage)

    def _add(self, usage: Usage) -> None:
        self._metrics.total_tokens_used.prompt += usage.input_tokens
        self._metrics.total_tokens_used.completion += usage.output_tokens
        so_far = self._metrics.total_cost_in_dollars
        unknown = so_far is None or usage.cost_usd is None
        self._metrics.total_cost_in_dollars = None if unknown else (so_far or 0) + (usage.cost_usd or 0)
