"""What a model has room for, and how far it is trusted."""

from dataclasses import dataclass
from typing import Literal

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
"""How hard a model thinks. `default` leaves that to its provider."""


@dataclass(frozen=True)
class ModelProfile:
    planner: Literal["hosted", "examples"]
    rounds: int
    """How many plans it may make between two stops, before it must answer."""
    confirms_every_effect: bool
    makes_values_up: bool
    """If so, every value that it takes from a text is looked for there, and not only dates, contacts and ids."""
    follows_a_new_subject: bool
    """Whether it can plan for a reply to its question that turns out to be about something else."""
    takes_any_schema: bool
    """Providers refuse large schemas and free-form objects; a local grammar does not."""
    effort: Effort | None
    """None sends no effort."""
    reasoning_tokens: int
    """Added to the output limit: reasoning shares it, and a model that spends it all writes nothing."""
    reply_tokens: int
    tools_shown: int
    tables_shown: int
    messages: int
    message_characters: int
    briefing_characters: int
    """Of an agent's instructions, and of the variables."""
    transcript_characters: int
    """Of a conversation that an action reads."""
    result_characters: int
    results_characters: int
    """Of all of a run's results together."""
    findings_characters: int
    """Of what the conversation's earlier runs found."""
    documents_characters: int
    """Of all the documents that the person sent."""
    pictures: int
    """How many it is shown at once; 0 if it cannot see."""
    takes_files_alone: bool
    """Whether it can make something of a message that has a file or a place, and no words."""


HOSTED = ModelProfile(
    planner="hosted",
    rounds=12,
    confirms_every_effect=False,
    makes_values_up=False,
    follows_a_new_subject=True,
    takes_any_schema=False,
    effort=None,
    reasoning_tokens=4096,
    reply_tokens=4096,
    tools_shown=20,
    tables_shown=12,
    messages=40,
    message_characters=2000,
    briefing_characters=20_000,
    transcript_characters=40_000,
    result_characters=24_000,
    results_characters=80_000,
    findings_characters=48_000,
    documents_characters=48_000,
    pictures=4,
    takes_files_alone=True,
)

EMBEDDED = ModelProfile(
    planner="examples",
    rounds=3,
    confirms_every_effect=True,
    makes_values_up=True,
    follows_a_new_subject=False,
    takes_any_schema=True,
    effort=None,
    reasoning_tokens=0,
    reply_tokens=400,
    tools_shown=8,
    tables_shown=4,
    messages=4,
    message_characters=200,
    briefing_characters=200,
    transcript_characters=1200,
    result_characters=500,
    results_characters=1500,
    findings_characters=0,
    documents_characters=0,
    pictures=0,
    takes_files_alone=False,
)
"""The model that runs on this machine takes seconds to read each hundred tokens."""
