"""A typed gRPC client for atende, whose retries repeat nothing."""

from atende_client.client import Client
from atende_client.errors import (
    AtendeError,
    BudgetExceeded,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    RateLimited,
    Timeout,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from atende_client.requests import answer, ask, plan, resume, step, turn

__all__ = [
    "AtendeError",
    "BudgetExceeded",
    "Client",
    "Conflict",
    "Forbidden",
    "Invalid",
    "NotFound",
    "RateLimited",
    "Timeout",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "answer",
    "ask",
    "plan",
    "resume",
    "step",
    "turn",
]
