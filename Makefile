PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest

# One worker more than there are cores, as many tests wait for a time limit.
PYTEST := pytest --dist loadfile -n $$(($$(getconf _NPROCESSORS_ONLN) + 1))

.PHONY: demo test test-all test-lowest lint bench

demo: $(VENV)/.installed
	$(BIN)/python -m compileall -q grader
	$(BIN)/grade run projections examples/class --out results
	$(BIN)/grade check examples/class/transposed.ipynb --only projector || test $$? = 1

test: $(VENV)/.dev
	$(BIN)/python -m compileall -q grader
	$(BIN)/$(PYTEST) -m "not slow"

test-all: $(VENV)/.dev
	$(BIN)/python -m compileall -q grader
	BOTH_WAYS=all $(BIN)/$(PYTEST)

# Needs Python 3.11, the oldest supported: the oldest libraries have no wheels for later ones.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m compileall -q grader
	$(LOWEST)/bin/$(PYTEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	for name in classifiers signals; do \
		$(BIN)/python benchmarks/peers.py --workload $$name --sizes 30 \
			--graders grade kernels nbgrader otter || exit; \
	done
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/peers.py --workload heavy --sizes 10 --runs 1
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/serve.py; missed=$$?; \
		$(BIN)/python benchmarks/term.py && exit $$missed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed

# Each "name>=version" of pyproject.toml is pinned to that version.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '"[A-Za-z0-9_-]+>=[0-9.]+' $< | sed 's/"//; s/>=/==/' > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt --editable '.[test]'
	touch $@
