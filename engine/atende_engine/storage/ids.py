"""New ids."""

import secrets
import time
from uuid import UUID


def new_id() -> str:
    """A version 7 UUID. It starts with the time, so a commit's new rows share their indexes' last pages."""
    random = secrets.randbits(74)
    milliseconds = time.time_ns() // 1_000_000
    return str(UUID(int=milliseconds << 80 | 7 << 76 | random >> 62 << 64 | 2 << 62 | random & (2**62 - 1)))
