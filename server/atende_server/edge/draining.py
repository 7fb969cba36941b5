"""The interceptor that turns new calls away once the server has begun to stop."""

from contextlib import AbstractAsyncContextManager, nullcontext

from atende_engine.core.errors import Unavailable
from atende_server.edge.call import Call


class Draining:
    has_begun = False

    def __call__(self, call: Call) -> AbstractAsyncContextManager[None]:
        if self.has_begun:
            raise Unavailable("the server is stopping, and did nothing with this call; send it again", retry_after=1)
        return nullcontext()
