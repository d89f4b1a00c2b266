PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint notebooks wheel bench

demo: .venv/installed
	$(BIN)/python train.py +experiment=demo

test: .venv/installed-dev
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Executed copies go to build/notebooks. They share runs/demo with `make demo`.
notebooks: .venv/installed-dev
	$(BIN)/python .ci/run_notebooks.py build/notebooks

# Needs 7 GB of temporary space, for a second copy of the dependencies.
wheel: .venv/installed-dev
	.ci/wheel $(BIN)/python

# Optional: PAIRS is a folder with color/ and thermal/, and CHECKPOINT a model trained on that rig.
# FILES is a folder of thermal cameras' own files, such as radiometric JPEGs.
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(if $(PAIRS),--pairs "$(PAIRS)") $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)") \
		$(if $(FILES),--files "$(FILES)")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

# The reference CRF is built from source, so only this needs a C++ compiler.
.venv/installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ .venv/installed
