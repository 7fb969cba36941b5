"""The child process that reads one file."""

import json
import re
from importlib import import_module

from atende_engine.core.errors import Invalid
from atende_engine.knowledge.formats import FORMATS
from atende_engine.knowledge.formats.reading import within_limit
from atende_engine.uploads.child import answer_parent


def _read(extension: str, content: bytes, options: str) -> str:
    text, warnings = import_module(f"{__package__}.{FORMATS[extension].module}").read(content)
    within_limit(len(text))
    if not text.strip():
        raise Invalid("the file has no text; if it is a scan, run it through OCR first")
    return json.dumps([re.sub(r"\r\n?", "\n", text).strip(), warnings], ensure_ascii=False)


answer_parent(_read)
