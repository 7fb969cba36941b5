"""Checks that what a scenario names is in its business."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError

from atende_engine.actions.catalogue import BUILT_IN
from atende_engine.storage.tables import Paging
from atende_server.cli.apply.references import no_such
from atende_server.cli.apply.source import Place
from atende_server.cli.scenarios.changes import NOT_COLLECTIONS
from atende_server.cli.scenarios.outside import PAGES, WEB_SEARCH
from atende_server.cli.scenarios.records import all_records
from atende_server.cli.scenarios.scenario import USER, Scenario, ScenarioFile
from atende_server.cli.scenarios.stage import Copy

Mistakes = Iterator[tuple[Place, str]]


@dataclass(frozen=True)
class Names:
    channels: list[str]
    answered_channels: list[str]
    agents: list[str]
    tools: list[str]
    fields: dict[str, set[str]]
    """By collection: those that it declares, and those that its records have."""
    leads: set[str]

    @classmethod
    async def of(cls, business: Copy) -> Self:
        routing, customer = business.engine.routing, business.customer
        channels = (await routing.channels.page(customer.id, Paging())).data
        collections = await business.engine.data.records.collections.all(customer)
        fields = {name: set(each.json_schema.get("properties", ())) for name, each in collections.items()}
        records = await all_records(business)
        for record in records:
            fields[record.collection].update(record.data)
        return cls(
            channels=[channel.name for channel in channels],
            answered_channels=[channel.name for channel in channels if channel.owner],
            agents=[agent.config.name for agent in (await routing.agents.page(customer.id, Paging())).data],
            tools=[f"{server}.{tool.name}" for server, tools in business.outside.listings.items() for tool in tools],
            fields=fields,
            leads={record.external_id for record in records if record.external_id and record.id == record.lead_id},
        )

    def mistakes(self, file: ScenarioFile) -> list[str]:
        scenario = file.scenario
        found = [*self._in_channel(scenario), *self._in_actions(scenario), *self._in_records(scenario)]
        found.sort(key=lambda mistake: file.source.line(mistake[0]))
        return [file.source.mistake(*mistake).message for mistake in found]

    def _in_channel(self, scenario: Scenario) -> Mistakes:
        if scenario.channel and scenario.channel not in self.channels:
            yield ("channel",), no_such("channel", scenario.channel, self.channels)
        elif not (scenario.direct or scenario.channel or len(self.channels) == 1):
            yield ("channel",), f"required, since the business has {len(self.channels)} channels"
        elif not scenario.direct and (scenario.channel or self.channels[0]) not in self.answered_channels:
            yield ("channel",), "no active agent or router answers it"

    def _in_actions(self, scenario: Scenario) -> Mistakes:
        actions = [*(action.name for action in BUILT_IN), *self.tools]
        for name in scenario.tools:
            yield from _unknown(("tools", name), "tool", name, [*self.tools, WEB_SEARCH])
        try:
            PAGES.validate_python(scenario.tools.get(WEB_SEARCH, []))
        except ValidationError:
            yield ("tools", WEB_SEARCH), "must be a list of pages, each with title, url and snippet"
        for number, turn in enumerate(scenario.turns):
            place = ("turns", number, "expect")
            yield from _unknown((*place, "agent"), "agent", turn.expect.agent, self.agents)
            for key, names in (("actions", turn.expect.actions), ("no_actions", turn.expect.no_actions)):
                for index, name in enumerate(names):
                    yield from _unknown((*place, key, index), "action", name, actions)

    def _in_records(self, scenario: Scenario) -> Mistakes:
        leads = {USER, *self.leads, *(record.external_id for record in scenario.records if record.external_id)}
        for index, record in enumerate(scenario.records):
            yield from _unknown(("records", index, "collection"), "collection", record.collection, self.fields)
            yield from _unknown(("records", index, "lead"), "lead", record.lead, leads)
        for index, expected in enumerate(scenario.expect_records):
            place = ("expect_records", index)
            yield from _unknown((*place, "collection"), "collection", expected.collection, self.fields)
            yield from _unknown((*place, "lead"), "lead", expected.lead, leads)
            # A misspelt field would make `count: 0` always hold.
            if declared := self.fields.get(expected.collection):
                fields = declared.union(*(each.data for each in scenario.records))
                for field in expected.where:
                    yield from _unknown((*place, "where", field), "field", field, fields)
        for index, change in enumerate(scenario.expect_changes or ()):
            yield from _unknown(
                ("expect_changes", index, "to"), "collection", change.to, [*self.fields, *NOT_COLLECTIONS]
            )
            yield from _unknown(("expect_changes", index, "lead"), "lead", change.lead, leads)


def _unknown(place: Place, noun: str, name: str | None, known: Collection[str]) -> Mistakes:
    if name is not None and name not in known:
        yield place, no_such(noun, name, known)
