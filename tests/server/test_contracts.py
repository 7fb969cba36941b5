import subprocess

import pytest
from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse

from atende.v1 import engine_pb2, options_pb2, runs_pb2
from atende_engine.actions.context import ActionListing
from atende_engine.runs import requests, results
from atende_server.edge import contracts
from tests.e2e.harness import tool

METHODS = [method for service in contracts.services().values() for method in service.methods]
ONLY_STORED = {results.Step: {"wording", "repeats", "lead_id", "speech"}}


def test_every_method_names_exactly_one_kind_of_caller():
    for method in METHODS:
        policy = method.GetOptions().Extensions[options_pb2.policy]
        assert bool(policy.scopes) + policy.admin_only + policy.public == 1, method.full_name


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (requests.RunRequest, engine_pb2.RunWithAgentsRequest),
        (results.RunResult, engine_pb2.RunResult),
        (results.Step, engine_pb2.Step),
        (results.Event, engine_pb2.Event),
        (results.FinalAnswer, engine_pb2.FinalAnswer),
        (results.RunMetrics, engine_pb2.Metrics),
        (results.AuditEntry, engine_pb2.AuditEntry),
        (results.RunSummary, runs_pb2.Run),
        (ActionListing, engine_pb2.Action),
    ],
)
def test_a_message_has_its_models_fields(model, message):
    public = set(model.model_fields) - ONLY_STORED.get(model, set())
    assert set(message.DESCRIPTOR.fields_by_name) - {"host_id"} == public


def test_grpc_gateway_accepts_the_contracts():
    """Called as protoc would call it: protoc itself will not run Debian's old build on files with `optional` fields."""
    files = sorted({service.file.name for service in contracts.services().values()})
    request = CodeGeneratorRequest(
        file_to_generate=files, parameter="allow_delete_body=true", proto_file=contracts.descriptor_set().file
    )
    for file in request.proto_file:
        file.options.go_package = file.options.go_package or "example.com/atende"

    generator = [tool("protoc-gen-grpc-gateway")]
    done = subprocess.run(generator, input=request.SerializeToString(), capture_output=True, check=True)

    response = CodeGeneratorResponse.FromString(done.stdout)
    assert response.error == ""
    assert len(response.file) == len(files)
