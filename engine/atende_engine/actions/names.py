"""Checking the names of actions that a customer lists. A misspelt one would leave its action on, or off."""

from collections.abc import Collection, Iterable, Sequence

from atende_engine.errors import Invalid, did_you_mean
from atende_engine.tools.servers import ToolServers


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
