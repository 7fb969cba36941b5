"""Takes a model's JSON out of the thoughts and the Markdown that it may come in."""

import re

from pydantic_core import from_json

_THOUGHTS_START = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]")
_THOUGHTS_END = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")


def reply_text(text: str) -> str:
    """Thoughts may hold drafts of the reply, so thoughts that never end leave nothing.

    Some servers put the opening tag in the prompt, and a person's words may bring a tag into the thoughts or the JSON.
    """
    ends = [tag.end() for tag in _THOUGHTS_END.finditer(text)]
    if not ends:
        return "" if _THOUGHTS_START.match(text.lstrip()) else _unfenced(text)
    readings = [_unfenced(text[start:]) for start in (0, ends[0], ends[-1])]
    if not readings[-1] and (starts := [tag.start() for tag in _THOUGHTS_START.finditer(text)]):
        # The last thoughts come after the reply.
        readings[:0] = [_unfenced(text[start : starts[-1]]) for start in (0, ends[0])]
    return next(filter(_is_json, readings), readings[-1])


def _unfenced(text: str) -> str:
    return text.strip().removeprefix("```json").strip("`").strip()


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except (ValueError, TypeError):
        return False
    return True
