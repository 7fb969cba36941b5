"""What a person is told when a command fails: its cause, and never a traceback."""

from pydantic import ValidationError

from atende_engine.core.errors import AtendeError
from atende_server.cli.terminal import Terminal


def report(error: Exception) -> None:
    Terminal().note(f"error: {_cause(error)}", "red")


def _cause(error: Exception) -> str:
    match error:
        case AtendeError() | OSError():
            return str(error)
        case ValidationError(title="Settings"):
            return "; ".join(f"ATENDE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        case UnicodeError():
            return "some of the input is not valid UTF-8"
    # Its text may quote a secret or a message.
    return f"atende failed unexpectedly ({type(error).__name__})"
