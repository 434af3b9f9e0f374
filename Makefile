PYTHON ?= python3
BIN := .venv/bin
NODE_MODULES := $(if $(shell command -v npm),tests/js/node_modules/.package-lock.json)

.PHONY: test lint demo bench

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/.dev $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
ifneq ($(NODE_MODULES)$(CI),)
	tests/js/node_modules/.bin/tsc -p tests/js/tsconfig.json
else
	@echo "npm is not installed: skipping the type check of the browser modules"
endif

demo: .venv/.demo
	$(BIN)/python -m examples.demo $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks.compare $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[agents,server]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.demo

tests/js/node_modules/.package-lock.json: tests/js/package-lock.json
	cd tests/js && npm ci --no-audit --no-fund
