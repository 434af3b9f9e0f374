PYTHON ?= python3
BIN := .venv/bin
INSTALLED := node_modules/.package-lock.json
NPM_BUILD := npm/dist/npm/src/react.js
FRONTENDS := examples/frontends/$(INSTALLED) $(NPM_BUILD)
JAVASCRIPT := $(if $(shell command -v npm),tests/js/$(INSTALLED) $(FRONTENDS))

.PHONY: test lint demo bench npm

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/.dev $(JAVASCRIPT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
ifneq ($(JAVASCRIPT)$(CI),)
	tests/js/node_modules/.bin/tsc -p tests/js/tsconfig.json
else
	@echo "npm is not installed: skipping the type check of the browser modules"
endif

demo: .venv/.demo
	$(BIN)/python -m examples.demo $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks.compare $(ARGS)

npm: npm/$(INSTALLED)
	mkdir -p dist
	cd npm && npm pack --pack-destination ../dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[agents,server]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.demo

$(NPM_BUILD): npm/$(INSTALLED) npm/tsconfig.json $(shell find npm/src agui_langgraph/web/client -type f)
	cd npm && npm run build

%/$(INSTALLED): %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
