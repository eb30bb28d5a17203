PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint pins

demo: .venv/core
	$(BIN)/pix2g demo

test: .venv/all
	$(BIN)/pytest $(ARGS)

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the versions that `make` installs. Users of the package get the ranges in pyproject.toml.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/core: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q pix2g_kg
	touch $@

.venv/all: .venv/core tests/exporters/web_ifc/package.json
	$(INSTALL) --editable ".[test,vision,odometry,training]"
	if command -v npm >/dev/null; then npm install --silent --no-package-lock --prefix tests/exporters/web_ifc; fi
	touch $@
