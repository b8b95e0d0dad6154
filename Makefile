PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test test-all lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/edgecaps demo

# Each worker gets one thread, since the networks in the tests are too small to gain from more.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --maxschedchunk 1 --durations 20

test: $(INSTALLED)
	$(PYTEST) --numprocesses 2 -m 'not full'

# Tests of cameras and servers mostly wait, so it takes three workers to keep two cores busy.
test-all: $(INSTALLED)
	$(PYTEST) --numprocesses 3

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
