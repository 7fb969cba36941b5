"""Regenerate generated/ from proto/, or check the contracts. Either way, `buf` then works offline."""

import argparse
import json
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(sysconfig.get_path("scripts"))
PACKAGE = Path("atende/v1")
IMPORTS = Path(".tools/protos")
# The contracts import the first three. The TypeScript client reads errors with the last.
IMPORTED = ("api/annotations", "api/http", "api/httpbody", "rpc/error_details")


def provide_imports(root: Path) -> None:
    for name in (f"google/{stem}.proto" for stem in IMPORTED):
        source = Path(str(distribution("googleapis-common-protos").locate_file(name)))
        write(root / IMPORTS / name, source.read_text(encoding="utf-8"))


def write(file: Path, text: str) -> None:
    """Replace `file` in one step, since a server or a test may be importing it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)


def modules(folder: Path) -> dict[str, str]:
    return {file.name: file.read_text(encoding="utf-8") for file in (folder / PACKAGE).glob("*.*")}


def comments(file: FileDescriptorProto) -> str:
    """As JSON, by the full name of what each is on, since a module lacks them and /openapi.json needs them."""
    found = {}
    for location in file.source_code_info.location:
        if location.leading_comments and len(location.path) > 1:
            part, names = file, [file.package]
            for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                part = getattr(part, part.DESCRIPTOR.fields_by_number[number].name)[index]
                names.append(part.name)
            found[".".join(names)] = " ".join(location.leading_comments.split())
    return json.dumps(found, indent=2, ensure_ascii=False) + "\n"


def compile_protos() -> dict[str, str]:
    protos = sorted(file.relative_to(ROOT) for file in (ROOT / "proto" / PACKAGE).glob("*.proto"))
    with TemporaryDirectory() as out:
        plugins = [f"--plugin={TOOLS / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")]
        described = Path(out, "described.pb")
        outputs = [f"--python_out={out}", f"--grpc_python_out={out}", f"-o{described}", "--include_source_info"]
        stubs = [f"--mypy_out=quiet:{out}", f"--mypy_grpc_out=quiet:{out}"]
        run(sys.executable, "-m", "grpc_tools.protoc", "-Iproto", f"-I{IMPORTS}", *plugins, *outputs, *stubs, *protos)
        files = FileDescriptorSet.FromString(described.read_bytes()).file
        commented = {f"{Path(file.name).stem}_comments.json": comments(file) for file in files}
        return {"__init__.py": "", **modules(Path(out)), **commented}


def generate(*, check: bool) -> None:
    wanted, present = compile_protos(), modules(ROOT / "generated")
    stale = sorted(name for name in wanted.keys() | present.keys() if wanted.get(name) != present.get(name))
    if check and stale:
        sys.exit(f"generated/ is stale ({', '.join(stale)}): run scripts/generate.py")
    for name in stale:
        file = ROOT / "generated" / PACKAGE / name
        if name in wanted:
            write(file, wanted[name])
        else:
            file.unlink()


def check_breaking(commit: str) -> None:
    if not run("git", "ls-tree", commit, "proto"):
        print(f"{commit} has no contracts to break")
        return
    with TemporaryDirectory() as folder:
        before = Path(folder)
        run("git", "archive", f"--output={before / 'proto.tar'}", commit, "proto", "buf.yaml")
        shutil.unpack_archive(before / "proto.tar", before, filter="data")
        provide_imports(before)
        run(TOOLS / "buf", "breaking", "--against", before)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stdout or done.returncode)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="fail if generated/ is stale, and leave it as it is")
    mode.add_argument("--breaking", metavar="COMMIT", help="fail if proto/ breaks the clients of that commit")
    mode.add_argument("--typescript", action="store_true", help="generate the TypeScript client's contracts instead")
    args = parser.parse_args()
    (ROOT / IMPORTS).mkdir(parents=True, exist_ok=True)
    with FileLock(ROOT / IMPORTS.with_suffix(".lock")):
        provide_imports(ROOT)
        if args.breaking:
            check_breaking(args.breaking)
        elif args.typescript:
            run(TOOLS / "buf", "generate", "--template", "clients/typescript/buf.gen.yaml")
        else:
            generate(check=args.check)


if __name__ == "__main__":
    main()
