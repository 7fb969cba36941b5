"""The terminal, where other people's text is only ever text."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn
from rich.status import Status
from rich.text import Text

from atende_engine.core.errors import AtendeError

# Control characters but tab and line feed, and the marks that reorder a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """`text` with no markup and no escape left to obey."""
    return Text(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), style)


def one_line(text: str) -> str:
    return " ".join(text.split())


class Terminal:
    """Results go to standard output; progress, questions and errors go to standard error."""

    def __init__(self) -> None:
        # A soft wrap leaves lines whole, so that a printed command can be pasted.
        self._results = Console(soft_wrap=True)
        self._progress = Console(soft_wrap=True, stderr=True)

    def say(self, text: str = "", style: str = "") -> None:
        self._results.print(plain(text, style))

    def note(self, text: str = "", style: str = "") -> None:
        self._progress.print(plain(text, style))

    @contextmanager
    def spinner(self, text: str) -> Iterator[Status]:
        with self._progress.status(plain(text)) as status:
            yield status

    @contextmanager
    def progress(self, text: str, *, then: str) -> Iterator[Callable[[float], None]]:
        """A bar to fill from 0 to 1. Once full, it says `then` and pulses."""
        with Progress(
            "{task.description}", BarColumn(), TimeElapsedColumn(), console=self._progress, transient=True
        ) as bars:
            first = bars.add_task(text, total=1)

            def show(done: float) -> None:
                bars.update(first, completed=done, visible=done < 1)
                if done >= 1:
                    bars.add_task(then, total=None)

            yield show

    def confirms(self, question: str) -> bool:
        return (self.read(f"{question} [y/N] ") or "").lower() in ("y", "yes", "s", "sim")

    def read(self, prompt: str) -> str | None:
        """One line that the person types, or None when nobody is there."""
        try:
            typed = self._progress.input(plain(prompt, "bold")).strip()
        except EOFError:
            self.note()
            return None
        if not sys.stdin.isatty():  # No terminal has shown it.
            self.note(typed)
        return typed


def report_failure(error: Exception) -> None:
    """Tell the person why a command failed, and never with a traceback."""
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
