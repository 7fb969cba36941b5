"""`/ai/insights`."""

from dataclasses import dataclass

from atende_engine.insights.questions import NewAnswer
from atende_engine.insights.report import Insights
from atende_engine.knowledge.documents import Document
from atende_engine.tenancy.usage import Period
from atende_server.edge.call import Call


@dataclass(frozen=True)
class InsightService:
    insights: Insights

    async def GetInsights(self, call: Call, period: Period) -> dict[str, object]:
        return await self.insights.report(call.customer, period)

    async def AnswerQuestion(self, call: Call, answer: NewAnswer) -> Document:
        return await self.insights.questions.answer(call.customer.id, call.request.id, answer)
