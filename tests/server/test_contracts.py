import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from atende.v1 import engine_pb2, options_pb2, runs_pb2
from atende_engine.actions.catalogue import ActionListing
from atende_engine.runs import requests, results
from atende_server.edge import contracts

METHODS = [method for service in contracts.services().values() for method in service.methods]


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
        (results.Metrics, engine_pb2.Metrics),
        (results.AuditEntry, engine_pb2.AuditEntry),
        (results.RunSummary, runs_pb2.Run),
        (ActionListing, engine_pb2.Action),
    ],
)
def test_a_message_has_its_models_fields(model, message):
    assert set(message.DESCRIPTOR.fields_by_name) - {"host_id"} == set(model.model_fields)


@pytest.mark.skipif(not shutil.which("protoc-gen-grpc-gateway"), reason="protoc-gen-grpc-gateway is not on PATH")
def test_grpc_gateway_accepts_the_contracts(tmp_path):
    (tmp_path / "atende.pb").write_bytes(contracts.descriptor_set().SerializeToString())
    files = sorted({service.file.name for service in contracts.services().values()})
    packages = [f"M{name}=example.com/atende" for name in (*files, options_pb2.DESCRIPTOR.name)]
    options = ",".join(["allow_delete_body=true", "paths=source_relative", *packages])
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--descriptor_set_in=atende.pb"]
    done = subprocess.run([*protoc, f"--grpc-gateway_out={options}:.", *files], cwd=tmp_path, capture_output=True)
    if b"hasn't been updated to support optional fields" in done.stderr:
        pytest.skip("this protoc-gen-grpc-gateway predates proto3's optional fields; install v2")
    assert done.returncode == 0, done.stderr
    assert all((tmp_path / Path(name).with_suffix(".pb.gw.go")).exists() for name in files)
