"""What a model was shown and what was done, which its words are checked against."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from atende_engine.core.language import Language


class Words(NamedTuple):
    text: str
    at: datetime
    """In the customer's time zone."""


@dataclass(frozen=True)
class Evidence:
    now: datetime
    """In the customer's time zone."""
    language: Language
    said: Sequence[Words] = ()
    """The person's own messages, oldest first."""
    texts: Sequence[str] = ()
    """Instructions, variables, passages, tool descriptions, and the agent's and operators' earlier messages."""
    files: Sequence[str] = ()
    """What the person's documents and places hold. They bear out a figure, and never a deed."""
    has_pictures: bool = False
    """Whether the model was shown one that the person sent."""
    results: Sequence[str] = ()
    """What reads gave, in this run or earlier ones, each as `action <JSON, maybe cut short>`."""
    done: Sequence[str] = ()
    """Effects completed since the person's last request, each as `action <summary> <params JSON> <result JSON>`."""
    done_earlier: Sequence[str] = ()
    """The same, earlier in the conversation."""
    failed: Sequence[str] = ()
    """Effects that failed, were refused or were skipped since that request, each as `action <params JSON> <error>`."""
    errors: Sequence[str] = ()
    """The errors of failed steps. They are a source of figures, which the params in `failed` are not."""
    awaits_person: bool = False
    """Whether an earlier handoff is still waiting for one."""
    awaits_approval: bool = False
