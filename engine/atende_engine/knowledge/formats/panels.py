"""Tells a closed panel, which a visitor opens with a click, from text that is hidden for good."""

import re
from typing import Any

_TARGETS = ("aria-controls", "data-target", "data-bs-target")
_ANSWER = re.compile(r"answer|resposta|(?:accordion|faq|toggle|collaps[a-z]+)[-_]*(?:body|content|panel|text)")
_CLICKED = "descendant-or-self::*[self::button or self::label or @onclick or @role='button']"


class Panels:
    def __init__(self) -> None:
        self._opened: set[str] = set()
        self._seen: set[Any] = set()

    def see(self, element: Any) -> None:
        """Call it with each visible element, in order: a control that is hidden opens nothing."""
        self._seen.add(element)
        is_control = {"data-toggle", "data-bs-toggle"} & set(element.attrib) or element.get("role") == "tab"
        for name in (*_TARGETS, "href") if is_control else _TARGETS:
            self._opened.update(target.lstrip("#") for target in element.get(name, "").split())

    def opens(self, element: Any) -> bool:
        if element.get("id") in self._opened or element.get("hidden") == "until-found":
            return True
        if element.get("role") == "tabpanel" and not element.get("id"):
            return True
        above = element.getprevious()
        # What follows its like is an older answer, or another question that was taken down.
        if above not in self._seen or (above.get("class") and above.get("class") == element.get("class")):
            return False
        classes, text = above.get("class", "").lower(), above.text_content()
        if _ANSWER.search(element.get("class", "").lower()):
            return not _ANSWER.search(classes)
        is_question = bool(re.search(r"\?\W*\Z", text[-100:].strip()))
        is_opener = re.search(r"accordion(?![-_]*item)|collapsible", classes)
        return bool((is_question or is_opener) and above.xpath(_CLICKED))
