"""The services of `atende.v1`, as their generated descriptors tell them."""

import importlib
import pkgutil

from google.protobuf.descriptor import FileDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

import atende.v1


def services() -> dict[str, ServiceDescriptor]:
    return {name: service for file in _files() for name, service in file.services_by_name.items()}


def descriptor_set() -> bytes:
    """What Envoy transcodes by. It comes from the modules that the server runs on, so it cannot be stale."""
    ordered: dict[str, FileDescriptorProto] = {}

    def add(file: FileDescriptor) -> None:
        if file.name not in ordered:
            for dependency in file.dependencies:
                add(dependency)
            ordered[file.name] = FileDescriptorProto.FromString(file.serialized_pb)

    for file in _files():
        add(file)
    return FileDescriptorSet(file=ordered.values()).SerializeToString()


def _files() -> list[FileDescriptor]:
    names = (module.name for module in pkgutil.iter_modules(atende.v1.__path__, "atende.v1."))
    return [importlib.import_module(name).DESCRIPTOR for name in names if name.endswith("_pb2")]
