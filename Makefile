PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4
OTELCOL_IF_GO := $(if $(shell command -v go),dist/otelcol)

.PHONY: run demo scanner scanners otelcol test test-all test-slow lint bench pilot

run: $(VENV)/installed  ## Serve on SQLite. ARGS are flags of `sweepwatch serve`.
	@$(BIN)/sweepwatch serve $(ARGS)

demo: $(VENV)/installed  ## Serve a made-up fleet from a scratch database.
	@$(BIN)/python tools/demo.py $(ARGS)

scanner: $(VENV)/installed  ## Build dist/sweepwatch-scan.pyz.
	$(BIN)/python tools/build_scanner.py

scanners: $(VENV)/installed-dev  ## Build the scanner with its own Python, for each system or those in ARGS. Needs micromamba.
	$(BIN)/python -m tools.build_archives $(ARGS)

otelcol: dist/otelcol  ## Build the real OpenTelemetry Collector, for tests and the benchmark. Needs Go.

test: $(VENV)/installed-dev  ## The tests that take little time and need only Python. ARGS are flags of pytest.
	PYTHON_ALONE=1 $(PYTEST) -m "not slow" $(ARGS)

test-all: test test-slow  ## Those, and then all the others.

test-slow: $(VENV)/installed-dev $(OTELCOL_IF_GO)  ## Only the tests that `make test` leaves out.
	$(PYTEST) -m slow $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev $(OTELCOL_IF_GO)  ## Run every benchmark, and fail if one misses a target.
	@$(BIN)/python -m bench

pilot: $(VENV)/installed-dev $(OTELCOL_IF_GO)  ## Break and fix machines that run the real Claude Code. CLIENT names a release.
	$(BIN)/python -m tests.pilot $(CLIENT) $(ARGS)

dist/otelcol: $(wildcard tools/otelcol/*)
	CGO_ENABLED=0 go build -C tools/otelcol -trimpath -ldflags='-s -w' -o ../../$@ .
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11+ is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/installed
