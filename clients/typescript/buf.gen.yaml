# `make typescript` runs this from the repository's root, whose buf.yaml names the contracts and their imports.
version: v2
clean: true
plugins:
  - local: clients/typescript/node_modules/.bin/protoc-gen-es
    out: clients/typescript/src/generated
    opt: [target=ts, import_extension=js]
