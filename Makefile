PYTHON ?= python3
BIN = .venv/bin

.PHONY: bench setup demo memory-map boards test lint

# The tools, and MicroPython's unix port.
setup: .venv/installed
	@$(BIN)/python -m arenite_host.device unix

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e '.[dev]'
	touch $@

# The example model tells four drawings apart, under MicroPython.
demo: setup
	$(BIN)/arenite run examples/shapes.tflite examples/drawings --labels examples/labels.txt

# Every emulated board. Otherwise each is built when first used.
boards: setup
	$(BIN)/python -m arenite_host.device

test: setup
	$(BIN)/pytest -n 2

# The README's picture.
memory-map: .venv/installed
	$(BIN)/arenite inspect examples/shapes.tflite --no-boards --svg docs/memory-map.svg > /dev/null

# Measures the tables of docs/performance.md, or those that TABLES names.
bench: setup
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(TABLES)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
