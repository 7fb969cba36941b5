PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PEER := .tools/semantic-router
TYPESCRIPT := clients/typescript
DECLARED := pyproject.toml constraints.txt
# Without npm the TypeScript client is left out, except in CI.
BUILT := .venv/.development $(if $(CI)$(shell command -v npm),typescript)
# One worker more than two cores, since tests also wait. A file's tests share servers, so they stay in one worker.
# Files keep their order, which starts the long end-to-end ones first.
WORKERS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/conda/bin:$(PATH)
# The tests start Python hundreds of times, and without bytecode each start compiles atende anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-all test-quick test-slow check typescript demo generate constraints bench chaos eval

# mypy uses one core, so the tests run beside the checks.
test:
	@$(MAKE) --no-print-directory --jobs 2 check test-quick

test-all: test
	@$(MAKE) --no-print-directory test-slow

# Without PostgreSQL its tests are left out, except in CI.
test-quick: TIER := not slow
test-slow: TIER := slow
test-quick test-slow: $(BUILT)
	$(PYTEST) -m "$(TIER)"
	if $(BIN)/python -m tests.standins.postgres; then $(PYTEST) -m "$(TIER)" --store postgres; else [ -z "$$CI" ]; fi

check: $(BUILT)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python scripts/generate.py --check
	$(BIN)/buf lint
	base=$$(scripts/previous-main) && { [ -z "$$base" ] || $(BIN)/python scripts/generate.py --breaking $$base; }

typescript: .venv/.development $(TYPESCRIPT)/node_modules/.package-lock.json
	$(BIN)/python scripts/generate.py --typescript
	rm -rf $(TYPESCRIPT)/dist
	cd $(TYPESCRIPT) && npm run --silent build

demo: .venv/.runtime
	$(BIN)/atende demo $(ARGS)

generate: .venv/.development
	$(BIN)/python scripts/generate.py
	$(BIN)/python scripts/action_reference.py

# Keeps the pins that still fit; `make constraints ARGS=--upgrade` moves them all.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate --quiet \
		--custom-compile-command "make constraints" --output-file constraints.txt $(ARGS)

bench: .venv/.development
	$(BIN)/python -m benchmarks.engine $(ARGS)
	$(BIN)/python -m benchmarks.postgres
	$(BIN)/python -m benchmarks.writers
	$(BIN)/python -m benchmarks.cpu
	$(BIN)/python -m benchmarks.turns
	$(BIN)/python -m benchmarks.connectors
	$(BIN)/python -m benchmarks.records
	$(BIN)/python -m benchmarks.imports
	$(BIN)/python -m benchmarks.lookups
	$(BIN)/python -m benchmarks.bookings
	$(BIN)/python -m benchmarks.inbox
	$(BIN)/python -m benchmarks.erasure
	$(BIN)/python -m benchmarks.insights
	$(BIN)/python -m benchmarks.features

chaos: .venv/.development
	$(BIN)/python -m benchmarks.chaos $(ARGS)

# DATA=folder adds the evaluations that need outside data.
eval: .venv/.development
ifdef DATA
	$(BIN)/python -m benchmarks.dates "$(DATA)"
	$(BIN)/python -m benchmarks.retrieval "$(DATA)"
	$(BIN)/python -m benchmarks.dialogues "$(DATA)"
	$(BIN)/python -m benchmarks.speech "$(DATA)"
	$(MAKE) $(PEER)/.installed
	$(BIN)/python -m benchmarks.routing "$(DATA)" --peer-python $(PEER)/bin/python
endif
	$(BIN)/python -m benchmarks.runs $(ARGS)

# semantic-router needs an older openai than atende does, so it has an environment of its own.
$(PEER)/.installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(PEER)
	$(BIN)/uv pip install --quiet --python $(PEER)/bin/python semantic-router==1.1.1
	@touch $@

$(TYPESCRIPT)/node_modules/.package-lock.json: $(TYPESCRIPT)/package.json $(TYPESCRIPT)/package-lock.json
	cd $(TYPESCRIPT) && npm ci --no-audit --no-fund --ignore-scripts

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv

.venv/.runtime: $(DECLARED) | $(BIN)/pip
	@echo "Installing atende into .venv"
	$(INSTALL) '.[speech]'
	@touch $@

.venv/.development: $(DECLARED) | $(BIN)/pip
	@echo "Installing atende and its development tools into .venv"
	$(INSTALL) '.[speech,dev,bench]'
	@touch $@ .venv/.runtime
