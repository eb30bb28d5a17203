PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint schema pins wheels

demo: .venv/core
	$(BIN)/pix2g demo

test: .venv/all
	$(BIN)/pytest $(ARGS)

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files in schema/ and docs/schema.md, which follow from pix2g_kg/schema/model.py.
schema: .venv/core
	$(BIN)/python -m pix2g_kg.queries.reference
	$(BIN)/python -m pix2g_kg.exporters.rdf.ontology schema

# Fails if the core would need a compiler on a platform that docs/install.md lists.
wheels: $(BIN)/uv
	printf '%s\n' x86_64-manylinux_2_31 aarch64-manylinux_2_31 aarch64-apple-darwin x86_64-pc-windows-msvc | \
		MACOSX_DEPLOYMENT_TARGET=14.0 xargs -P 4 -n 1 $(BIN)/uv pip compile --quiet --only-binary :all: \
		pyproject.toml --python-version 3.11 --python-platform >/dev/null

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
