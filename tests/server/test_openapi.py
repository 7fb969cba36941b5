from unittest.mock import Mock

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from atende_server.openapi import rules
from atende_server.openapi.document import document
from atende_server.openapi.routes import routes_of
from atende_server.services import servicers

SERVICERS = servicers(Mock())


@pytest.fixture(scope="module")
def described():
    return document(SERVICERS)


@pytest.fixture
def schemas(described):
    return described["components"]["schemas"]


def test_the_document_is_valid_openapi(described):
    OpenAPIV31SpecValidator(described).validate()


def test_every_operation_and_field_has_its_comment(described, schemas):
    operations = [operation for path in described["paths"].values() for operation in path.values()]
    fields = [field for name in schemas.keys() - {"ErrorReply"} for field in schemas[name]["properties"].values()]
    assert [part for part in (*operations, *fields) if not part.get("description")] == []


def test_the_model_of_every_field_in_a_body_is_found():
    for route in routes_of(SERVICERS):
        fields = {route.spelt(field) for field in route.body_fields if field.name not in ("customer_id", "host_id")}
        assert fields <= set(rules.of_request(route.answer)["properties"]), route.name


def test_a_request_has_its_models_rules(described, schemas):
    assert schemas["CreateDocumentRequest"]["required"] == ["title", "visibility"]
    fields = schemas["CreateDocumentRequest"]["properties"]
    assert fields["visibility"]["enum"] == ["public", "internal"]
    assert (fields["title"]["minLength"], fields["title"]["maxLength"]) == (1, 256)
    assert fields["content"]["contentEncoding"] == "base64"
    assert schemas["RouterMemberInput"]["properties"]["examples"]["items"]["maxLength"] == 500
    query = {each.get("name"): each.get("schema") for each in described["paths"]["/ai/followups"]["get"]["parameters"]}
    assert "scheduled" in query["status"]["enum"]
    assert query["page_size"]["minimum"] == 1


def test_a_field_whose_absence_keeps_its_value_has_no_default_for_a_client_to_send(schemas):
    assert "default" not in schemas["ReplaceCollectionRequest"]["properties"]["end_user_access"]


def test_a_message_is_spelt_as_each_route_spells_it(schemas):
    assert schemas["RunResult"]["properties"]["errorCode"]["type"] == ["string", "null"]
    assert "errorCode" in schemas["RunResult"]["required"]
    assert "error_code" in schemas["RunResultSnakeCase"]["required"]


@pytest.mark.parametrize(
    ("path", "roles"),
    [("/healthz", []), ("/ai/customers", ["admin"]), ("/listActions", ["runs:write", "runs:end_user"])],
)
def test_an_operation_says_who_may_call_it(described, path, roles):
    assert described["paths"][path]["get"]["security"] == [{"bearer": [role]} for role in roles]
