PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup run quick test lint replay

setup: $(READY)

# The marker is written last, so an interrupted install is tried again.
$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

run: $(READY)
	$(BIN)/mcp-skew run mcp==1.9.3 mcp==1.30.0 mcp==2.4.1 --fail-on never

quick: $(READY)
	$(BIN)/pytest -n 2 -m "not sdk and not live"

test: $(READY)
	$(BIN)/pytest -n 3 --dist loadgroup

replay: $(READY)
	$(BIN)/python scripts/matrix.py replay

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/derive_schemas.py --check
	$(BIN)/python scripts/write_rules_doc.py --check
	$(BIN)/python scripts/check_adapters.py
