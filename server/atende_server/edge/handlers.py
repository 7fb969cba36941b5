"""Binding a servicer's methods to gRPC, behind the interceptors.

gRPC's own interceptors are chained anew for each call and see no undecodable request. These are context managers
around a `Call`, so one of them serves plain and streaming methods alike.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from atende.v1 import options_pb2
from atende_server.edge.call import Call, Context
from atende_server.edge.convert import to_message
from atende_server.edge.servicers import Method, Servicer
from atende_server.edge.turn_replies import by_its_deadline

Interceptor = Callable[[Call], AbstractAsyncContextManager[None]]


def method_handlers(
    servicer: Servicer, interceptors: Sequence[Interceptor]
) -> "dict[str, grpc.RpcMethodHandler[bytes, Any]]":
    return {each.name: _handler(each, servicer.methods[each.name], interceptors) for each in servicer.service.methods}


def _handler(
    method: MethodDescriptor, answer: Method, interceptors: Sequence[Interceptor]
) -> "grpc.RpcMethodHandler[bytes, Any]":
    policy = method.GetOptions().Extensions[options_pb2.policy]

    def encode(value: object, call: Call) -> bytes:
        return to_message(value, method.output_type, call.null_marker).SerializeToString()

    async def reply_once(call: Call) -> bytes:
        reply = encode(await answer(call), call)
        if policy.creates and call.null_marker:
            await call.context.send_initial_metadata((("x-atende-status", "201"),))
        return reply

    async def reply_in_stream(call: Call) -> None:
        async with aclosing(answer(call)) as values:
            async for value in values:
                await call.context.write(encode(value, call))

    async def serve(call: Call) -> bytes | None:
        async with AsyncExitStack() as stack:
            for intercept in interceptors:
                await stack.enter_async_context(intercept(call))
            return await (reply_in_stream(call) if method.server_streaming else reply_once(call))

    async def handle(body: bytes, context: Context) -> bytes | None:
        call = Call(method, policy, body, context)
        return await (by_its_deadline(call, serve(call), encode) if call.is_a_turn else serve(call))

    bind = grpc.unary_stream_rpc_method_handler if method.server_streaming else grpc.unary_unary_rpc_method_handler
    return bind(handle)
