PYTHON ?= python3
BIN = .venv/bin

.PHONY: firmware flash package.json deploy-all bench setup demo memory-map boards test lint operators fuzz conversions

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

# make firmware BOARD=PYBV11 MODEL=kws.tflite [MAIN=app.py]
firmware: .venv/installed
	$(if $(and $(BOARD),$(MODEL)),,$(error Give both, as in: make firmware BOARD=PYBV11 MODEL=kws.tflite))
	$(BIN)/arenite firmware $(MODEL) --board $(BOARD) $(if $(MAIN),--main $(MAIN))

# make flash [PORT=/dev/ttyUSB0] [ERASE=1]. Only ERASE=1 erases the board's files.
flash: .venv/installed
	$(BIN)/arenite flash $(if $(BOARD),--board $(BOARD)) $(if $(PORT),--port $(PORT)) $(if $(filter 1,$(ERASE)),--erase)

# The list of the runtime's files, for mip.
package.json: .venv/installed
	$(BIN)/python firmware/list_package.py > $@

# Every core model onto a board of each instruction set. The tests deploy a few.
deploy-all: setup
	PYTHONPATH=tests $(BIN)/python -m benchmarks.deploying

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

# The tables of docs/operators.md.
operators: .venv/installed
	cd tests && ../$(BIN)/python -m operators.document

# Damaged models, weights and states, for more seeds than `test` takes. A hang or a huge allocation fails.
FUZZ_SEEDS ?= 1:41
fuzz: setup
	ulimit -d 4000000; FUZZ_SEEDS=$(FUZZ_SEEDS) $(BIN)/pytest -n 2 tests/fuzz \
		-o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true

# Keras models, converted by current TensorFlow and held against the reference. Not a part of CI.
conversions: setup build/conversions/converted
	$(BIN)/python tests/conversions/check.py build/conversions

build/conversions/converted: build/tensorflow/installed tests/conversions/convert.py tests/conversions/networks.py
	build/tensorflow/bin/python tests/conversions/convert.py build/conversions
	touch $@

build/tensorflow/installed:
	$(PYTHON) -m venv build/tensorflow
	build/tensorflow/bin/pip install --quiet tensorflow
	touch $@
