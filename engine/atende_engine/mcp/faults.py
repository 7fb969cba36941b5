"""How an exchange with a tool server can fail."""

from atende_engine.core.errors import AtendeError


class ServerDown(AtendeError):
    """Nothing ran. The message says what the server did, such as "answered HTTP 401"."""


class TurnedAway(ServerDown):
    """The server is there, and would not take this one call. That says nothing of other people's."""


class SessionExpired(TurnedAway):
    """The server no longer had the session, so it did not look at the call."""


class ToolFailed(AtendeError):
    """The tool, or its server, answered the call with an error. The message is theirs."""

    code = "tool_error"


class ServerFailed(ToolFailed):
    """A JSON-RPC error that does not say whether the tool ran."""


class AnswerLost(AtendeError):
    """The call was sent, and nothing says whether the tool ran."""
