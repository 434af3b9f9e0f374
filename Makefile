PYTHON ?= python3
BIN := .venv/bin
INSTALLED := node_modules/.package-lock.json
JAVASCRIPT := $(if $(shell command -v npm),$(addsuffix /$(INSTALLED),tests/js npm examples/frontends))
APP ?= react
DIST ?= dist
AGENT_SERVER := .venv/agent-server/bin/langgraph

.PHONY: test quick lint demo frontend bench npm

test: lint $(AGENT_SERVER)
	$(BIN)/pytest -n auto --maxprocesses 4

quick: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m quick

lint: .venv/.dev $(JAVASCRIPT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
ifneq ($(JAVASCRIPT)$(CI),)
	tests/js/node_modules/.bin/tsc -p tests/js/tsconfig.json
	cd npm && npm run build
	cd examples/frontends && npm run check
else
	@echo "npm is not installed: skipping the type check of the browser modules"
endif

demo: .venv/.demo
	$(BIN)/python -m examples.demo $(ARGS)

frontend: .venv/.demo examples/frontends/$(INSTALLED)
	$(BIN)/python -m examples.frontends $(APP) $(ARGS)

bench: .venv/.dev $(AGENT_SERVER)
	$(BIN)/python -m benchmarks.compare $(ARGS)

npm: npm/$(INSTALLED)
	mkdir -p $(DIST)
	cd npm && npm pack --pack-destination $(abspath $(DIST))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[agents,server]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.demo

$(AGENT_SERVER): | .venv/.dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/agent-server
	$(BIN)/uv pip install --quiet --python .venv/agent-server/bin/python "langgraph-cli[inmem]" langchain langchain-openai

%/$(INSTALLED): %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
