"""The services of `atende.v1`, as their generated descriptors tell them."""

import importlib
import json
import pkgutil
from functools import cache
from importlib.resources import files
from types import ModuleType

from google.protobuf.descriptor import FileDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

import atende.v1


def services() -> dict[str, ServiceDescriptor]:
    return {name: service for file in _files() for name, service in file.services_by_name.items()}


def comments() -> dict[str, str]:
    """The comment on each service, method, message and field, by its full name."""
    written = (file for file in files(atende.v1).iterdir() if file.name.endswith("_comments.json"))
    return {name: comment for file in written for name, comment in json.loads(file.read_bytes()).items()}


def descriptor_set(*others: ModuleType) -> FileDescriptorSet:
    """Our files and those of `others`, each after its imports. The server runs on them, so they cannot be stale."""
    ordered: dict[str, FileDescriptorProto] = {}

    def add(file: FileDescriptor) -> None:
        if file.name not in ordered:
            for dependency in file.dependencies:
                add(dependency)
            ordered[file.name] = proto = FileDescriptorProto.FromString(file.serialized_pb)
            # Python's generated code leaves these out, and without them grpcurl would print snake_case.
            for message in proto.message_type:
                for field in message.field:
                    field.json_name = file.message_types_by_name[message.name].fields_by_name[field.name].json_name

    for file in (*_files(), *(module.DESCRIPTOR for module in others)):
        add(file)
    return FileDescriptorSet(file=ordered.values())


@cache
def _files() -> list[FileDescriptor]:
    names = (module.name for module in pkgutil.iter_modules(atende.v1.__path__, "atende.v1."))
    return [importlib.import_module(name).DESCRIPTOR for name in names if name.endswith("_pb2")]
