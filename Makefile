PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: demo test lint pytest bench gpu-check cluster-test install-test

demo: .venv/.base
	$(BIN)/snakemake results/demo.json --cores $(CORES) --quiet rules

test: .venv/.dev
	$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check workflow rules
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

pytest: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

bench: .venv/.dev
	$(BIN)/python benchmarks/stages.py results/bench/stages $(ROOM)
	$(BIN)/python benchmarks/interfaces.py results/bench $(BENCH)

gpu-check: .venv/.cuda
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/gpu_check.py

cluster-test: .venv/.dev
	PATH="$(abspath $(BIN)):$$PATH" tests/cluster.sh

install-test: .venv/.dev
	PATH="$(abspath $(BIN)):$$PATH" tests/install.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.cuda: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[cuda]"
	touch $@ .venv/.base

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_FLAGS) --editable ".[dev]"
	touch $@ .venv/.base .venv/.cuda
