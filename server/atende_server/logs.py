"""The server's log, on stderr: JSON lines, or text on a terminal."""

import logging
import sys
import threading

import structlog
from stamina.instrumentation import RetryDetails, set_on_retry_hooks

from atende_engine.core.errors import AtendeError


def log_to_stderr(level: str = "info") -> None:
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    logging.basicConfig(handlers=[_Wordless(logging.WARNING)], force=True)
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It would log every look at a tool server that is down.
    logging.captureWarnings(True)
    set_on_retry_hooks([_log_retry])
    threading.excepthook = lambda failure: _log_stray(failure.exc_type)
    sys.unraisablehook = lambda failure: _log_stray(failure.exc_type)


class _Wordless(logging.Handler):
    """A library's words may quote a URL, a prompt or a key, so only who spoke, and where, is logged."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[0] if record.exc_info else None
        log = structlog.get_logger()
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write("library", logger=record.name, at=f"{record.pathname}:{record.lineno}", error=error and error.__name__)


def _log_retry(details: RetryDetails) -> None:
    cause = details.caused_by
    error = cause.code if isinstance(cause, AtendeError) else type(cause).__name__
    structlog.get_logger().warning("retry", attempt=details.retry_num, wait=round(details.wait_for, 2), error=error)


def _log_stray(error: type[BaseException]) -> None:
    structlog.get_logger().error("uncaught", error=error.__name__)
