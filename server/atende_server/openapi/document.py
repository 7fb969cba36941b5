"""The OpenAPI document: each route as an operation, with who may call it and how it can fail."""

from collections.abc import Iterable
from http import HTTPStatus
from importlib.metadata import version

from google.api.httpbody_pb2 import HttpBody
from google.protobuf.descriptor import FieldDescriptor

from atende_engine.core.types import Json
from atende_server.edge import contracts
from atende_server.edge.servicers import Servicer
from atende_server.openapi import rules
from atende_server.openapi.routes import HttpRoute, routes_of
from atende_server.openapi.schemas import Schemas, Use, is_required

_JSON = "application/json"
_FILE = {"schema": {"type": "string", "format": "binary"}}

# What a method that returns an HttpBody puts in it. One that is not here may put anything.
_RAW_CONTENT: dict[str, Json] = {
    "AnswerHandshake": {"text/plain": {"schema": {"type": "string"}}},
    "DownloadFile": {"text/csv": _FILE, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": _FILE},
    "GetMetrics": {"text/plain": {"schema": {"type": "string"}}},
    "GetOpenApi": {_JSON: {"schema": {"type": "object", "additionalProperties": True}}},
}

_FAILURES = {
    401: ("Unauthenticated", "No token or signature, or one that is not valid."),
    403: ("Forbidden", "A missing scope, or a call that `--local` refuses."),
    404: ("NotFound", "No such object for this customer."),
    409: ("Conflict", "The object's state does not allow it, or its id is taken."),
    413: ("TooLarge", "Past a size limit."),
    422: ("Invalid", "Broken JSON, or a field against its rule; the message names both."),
    429: ("RateLimited", "Past a limit or a budget."),
    500: ("Internal", "A bug; the server's log has its place."),
    503: ("Unavailable", "The server is full or stopping, or something that it needs is down."),
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait, where known.", "schema": {"type": "integer"}}}
_ERROR = {
    "type": "object",
    "description": "Why a call failed.",
    "properties": {
        "error": {
            "type": "object",
            "properties": {
                "code": {"type": "string", "description": "A stable word, such as `invalid` or `revision_conflict`."},
                "message": {"type": "string", "description": "What was wrong, as a sentence."},
            },
            "required": ["code", "message"],
        }
    },
    "required": ["error"],
}
_HOST_ID = {
    "name": "X-Host-Id",
    "in": "header",
    "description": "The customer. The admin must name one; a customer's key needs none.",
    "schema": {"type": "string"},
}
_BEARER = {"type": "http", "scheme": "bearer", "description": "A customer's key, or the admin token."}


def document(servicers: Iterable[Servicer]) -> Json:
    schemas = Schemas(contracts.comments())
    routes = sorted(routes_of(servicers), key=lambda route: not route.is_camel_case)
    # Replies first, and camelCase first, so that they are the shapes that keep their messages' names.
    successes = [_success(route, schemas) for route in routes]
    paths: dict[str, Json] = {}
    for route, success in zip(routes, successes, strict=True):
        paths.setdefault(route.path, {})[route.verb] = _operation(route, success, schemas)
    services = {_tag(route): route.method.containing_service.full_name for route in routes}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "atende",
            "version": version("atende"),
            "description": "Conversational agents, Portuguese first. JSON is snake_case under `/ai/`, else camelCase.",
        },
        "tags": [{"name": tag, **schemas.described(service)} for tag, service in services.items()],
        "paths": paths,
        "components": {
            "schemas": dict(sorted((schemas.named | {"ErrorReply": _ERROR}).items())),
            "responses": {name: _failure(status, why) for status, (name, why) in _FAILURES.items()},
            "parameters": {"HostId": _HOST_ID},
            "securitySchemes": {"bearer": _BEARER},
        },
    }


def _tag(route: HttpRoute) -> str:
    return str(route.method.containing_service.name).removesuffix("Service")


def _operation(route: HttpRoute, success: Json, schemas: Schemas) -> Json:
    policy, demands = route.policy, rules.of_request(route.answer)
    roles = ["admin"] if policy.admin_only else list(policy.scopes)
    operation = {
        "operationId": route.name,
        "tags": [_tag(route)],
        **schemas.described(route.method.full_name),
        "security": [{"bearer": [role]} for role in roles],
        "parameters": _parameters(route, demands, schemas),
        "responses": {"201" if policy.creates else "200": success, **_failures(route)},
    }
    if route.takes_any_body:
        operation["requestBody"] = {"required": True, "content": {_JSON: {"schema": {"type": "object"}}}}
    elif route.rule.body:
        body = schemas.message(route.method.input_type, route, Use.REQUEST, demands, route.body_fields)
        operation["requestBody"] = {"required": bool(demands["properties"]), "content": {_JSON: {"schema": body}}}
    return operation


def _parameters(route: HttpRoute, demands: Json, schemas: Schemas) -> list[Json]:
    parameters = [
        {
            "name": name,
            "in": place,
            **schemas.described(field.full_name),
            "required": place == "path" or is_required(field, route, Use.REQUEST, demands),
            "schema": schemas.field(field, route, Use.REQUEST, demands),
        }
        for place, fields in (("path", route.path_fields), ("query", route.query_fields))
        for outer in fields
        for name, field in _flattened(outer, route)
    ]
    names_customer = route.policy.scopes or "customer_id" in route.method.input_type.fields_by_name
    takes_host_id = names_customer and not route.policy.public
    return [*parameters, {"$ref": "#/components/parameters/HostId"}] if takes_host_id else parameters


def _flattened(field: FieldDescriptor, route: HttpRoute) -> list[tuple[str, FieldDescriptor]]:
    """In a query, each field of a message is a parameter of its own, such as `hub.mode`."""
    if field.message_type:
        return [(f"{field.name}.{inner.name}", inner) for inner in field.message_type.fields]
    return [(route.spelt(field), field)]


def _success(route: HttpRoute, schemas: Schemas) -> Json:
    reply = route.method.output_type
    if reply == HttpBody.DESCRIPTOR:
        return {"description": "The content.", "content": _RAW_CONTENT.get(route.method.name, {"*/*": _FILE})}
    if route.served_by.output_type == HttpBody.DESCRIPTOR:
        schema = schemas.message(reply, route, Use.OWN_REPLY, rules.of_reply(route.answer))
    else:
        schema = schemas.message(reply, route, Use.REPLY, {})
    if route.method.server_streaming:
        data = {"type": "string", "contentMediaType": _JSON, "contentSchema": schema}
        event = {"type": "object", "properties": {"data": data}, "required": ["data"]}
        return {
            "description": f"Server-sent events. The `data` of each is the JSON of one `{reply.name}`.",
            "content": {"text/event-stream": {"schema": event}},
        }
    return {"description": "Done.", **schemas.described(reply.full_name), "content": {_JSON: {"schema": schema}}}


def _failures(route: HttpRoute) -> Json:
    possible = {
        HTTPStatus.UNAUTHORIZED: not route.policy.public or route.takes_any_body,
        HTTPStatus.CONFLICT: route.verb != "get",
        HTTPStatus.TOO_MANY_REQUESTS: bool(route.policy.scopes),
    }
    return {
        str(status): {"$ref": f"#/components/responses/{name}"}
        for status, (name, _) in _FAILURES.items()
        if possible.get(HTTPStatus(status), True)
    }


def _failure(status: int, why: str) -> Json:
    failure = {"description": why, "content": {_JSON: {"schema": {"$ref": "#/components/schemas/ErrorReply"}}}}
    return failure | {"headers": _RETRY_AFTER} if status in (429, 503) else failure
