"""Which actions there are, and which of them a run may use."""

from collections.abc import Collection, Iterable, Sequence

from atende_engine.actions.action import Action, Effect, is_tool
from atende_engine.actions.builtin import (
    bookings,
    capture,
    conversation,
    dates,
    followups,
    mail,
    presentation,
    records,
    replies,
    search,
    sql,
)
from atende_engine.actions.context import ActionListing, Services
from atende_engine.actions.tools import tool_actions
from atende_engine.core.errors import AtendeError, Forbidden, Invalid, Unavailable, did_you_mean
from atende_engine.mcp.servers import ToolServers
from atende_engine.tenancy.audience import Audience

BUILT_IN = (
    search.rag_search,
    search.recursive_search,
    records.find_lead_by_contact,
    records.search_form_catalogs,
    records.form_flow_crud,
    records.find_ticket_by_protocol,
    records.update_ticket,
    bookings.find_free_slots,
    search.web_search,
    followups.followup_notify,
    followups.find_followups,
    followups.cancel_followup,
    mail.send_email,
    sql.query_database,
    sql.query_smart_tags,
    presentation.export_to_spreadsheet,
    conversation.extract_metadata,
    conversation.investigate,
    search.spotlight_search,
    capture.build_capture_schema,
    capture.capture_structured_data,
    capture.capture_to_form,
    search.consult_features,
    presentation.present_visual_blocks,
    dates.analyze_date_mention,
    replies.interrupt_for_input,
    replies.respond_to_user,
)


class AvailableActions:
    """The catalogue as it stands for one audience."""

    def __init__(self, actions: Sequence[Action], refusals: dict[str, AtendeError]) -> None:
        self.actions = {action.name: action for action in actions}
        self.refusals = refusals
        """Why an action may not be used, by its name."""
        self.usable = tuple(action for action in actions if action.name not in refusals)

    def for_planner(self) -> "AvailableActions":
        """Without the tools that are closed to it, or a bad plan's faults would tell it their names and params."""
        closed = {name for name, refusal in self.refusals.items() if is_tool(name) and isinstance(refusal, Forbidden)}
        if not closed:
            return self
        return AvailableActions([action for name, action in self.actions.items() if name not in closed], self.refusals)


class Catalogue:
    def __init__(self, actions: Sequence[Action], services: Services) -> None:
        self._actions = actions
        self._in_turns = [replies.respond_in_turn if each is replies.respond_to_user else each for each in actions]
        self._services = services

    async def offer(
        self, audience: Audience, allowed: Collection[str] | None = None, extra: Sequence[Action] = ()
    ) -> AvailableActions:
        """`allowed` holds an agent's own actions. Every agent may ask and answer, and use the `extra` ones."""
        actions = self._in_turns if audience.channel_id else self._actions
        actions = [each for each in actions if not each.is_listed or await each.is_listed(self._services, audience)]
        actions += extra
        if servers := await self._services.tool_servers.current(audience.customer.id):
            actions = [*actions, *(action for server in servers for action in tool_actions(server))]
        limited = (action for action in actions if action not in extra)
        refusals = {action.name: refusal for action in limited if (refusal := _refusal(action, audience, allowed))}
        for action in actions:
            if action.lacks and (lack := await action.lacks(self._services, audience.customer)):
                refusals.setdefault(action.name, Unavailable(f"{action.name} is unavailable: {lack}"))
        return AvailableActions(actions, refusals)

    async def listing(self, audience: Audience) -> list[ActionListing]:
        await self._services.tool_servers.current(audience.customer.id, for_a_reader=True)
        available = await self.offer(audience)
        refusals = available.refusals
        return [
            ActionListing(
                name=action.name,
                description=action.description,
                parameters=action.parameters,
                effect=action.effect,
                end_user=action.end_user,
                available=action.name not in refusals,
                unavailable_reason=refusals[action.name].message if action.name in refusals else None,
            )
            for action in available.actions.values()
            if action.end_user or not audience.end_user
        ]


def _refusal(action: Action, audience: Audience, allowed: Collection[str] | None) -> AtendeError | None:
    if allowed is not None and action.name not in allowed and action.effect is not Effect.REPLY:
        return Forbidden(f"{action.name} is not one of this agent's actions")
    if audience.end_user and not action.end_user:
        return Forbidden(f"{action.name} is not open to end users")
    if action.name in audience.customer.disabled_actions:
        return Forbidden(f"{action.name} is in this customer's disabled_actions")
    return None


class ActionNames:
    def __init__(self, built_in: Collection[str], tool_servers: ToolServers) -> None:
        self._built_in = built_in
        self._tool_servers = tool_servers

    async def check(self, customer_id: str, field: str, names: Sequence[str], kept: Iterable[str] = ()) -> None:
        """Those `kept` from before pass, since a server may have dropped a tool meanwhile."""
        if not (new := set(names).difference(self._built_in, kept)):
            return
        servers = {each.name: each for each in await self._tool_servers.current(customer_id, for_a_reader=True)}
        known = [*self._built_in, *(f"{name}.{tool}" for name in servers for tool in servers[name].tool_names)]
        for name in sorted(new.difference(known), key=names.index):
            server, _, tool = name.partition(".")
            # The tools of a server that has never answered, or that is still to be added, can be named in advance.
            in_advance = servers[server].listing is None if server in servers else not did_you_mean(server, servers)
            if not (tool and in_advance):
                raise Invalid(f"{field}[{names.index(name)}]: unknown action {name!r}{did_you_mean(name, known)}")
