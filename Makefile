PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/run-ready
	@scripts/system-packages.sh run
	@if [ -n "$$DISPLAY" ]; then $(BIN)/engine play scenes/face.yaml; else \
		$(BIN)/engine play scenes/face.yaml --headless --frames 30 --screenshot face.png && \
		echo "There is no display, so the picture is in $(CURDIR)/face.png"; fi

test: lint
	@scripts/system-packages.sh test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@PYTHON=$(PYTHON) scripts/system-packages.sh venv
	$(PYTHON) -m venv .venv

.venv/run-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@ .venv/run-ready
